"""Builds passage tables and search indexes in memory, for a build and for what `sense_ingest` adds at run time.

Start with `passages`, which turns documents into rows, and `index` and `mentions`, which index those rows.
Both first analyze each passage alone, which a build need do only for new ones, and then invert them all.
"""

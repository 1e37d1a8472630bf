"""Reads JSON and JSON Lines as relational tables.

`parser` yields records, which `containers` finds in a wrapper. `schema` infers their structure, `normalization` maps
it to tables, and `tables` fills them.
"""

"""Copies a source's files into the content-addressed cache.

Start at `snapshot.take_snapshot`. `live` lists a `path`, `pinned` downloads a `url`, and `selection` filters both.
"""

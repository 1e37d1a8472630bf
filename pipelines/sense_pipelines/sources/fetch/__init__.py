"""Copies a source's files into the content-addressed cache.

Start at `snapshot.take_snapshot`. `live` and `buckets` list a `path`, `pinned` downloads a `url`, and `selection`
filters them all.
"""

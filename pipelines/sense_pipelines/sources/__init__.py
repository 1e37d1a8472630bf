"""Fetches a pack's sources and reads them as tables, documents or triples.

`fetch` copies a source's files into the cache, and `loading.read` runs its reader from `documents`, `files` or
`databases`. To add a source type:

1. Define a `base.Reader`, whose `read` yields `SourceTable`, `Document` or `Triple`. `files/triples` is an example.
2. Register it under the `sense.sources` entry point in pyproject.toml, and reinstall. A plug-in needs nothing more.
3. For a built-in type, add its model to `sense_runtime/pack/sources.py`, and run `make docs`. Its reader runs in a
   worker process, and calls `isolation.quota.begin` before each file.
"""

"""Runs parsers in a worker process that can be killed, so that no file can hang a build or use up its memory.

A reader calls `quota.begin` as it turns to each file. `process.isolated` runs the reader and enforces that quota.
"""

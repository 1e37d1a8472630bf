"""Moves builds and their model through a folder or S3, in content-addressed pieces. Start at `push.py`.

To add a kind of remote, implement `storage.Storage` and return it from `open_storage`.
"""

"""Moves builds and their model through a folder or S3-compatible storage; see docs/reference/remotes.md."""

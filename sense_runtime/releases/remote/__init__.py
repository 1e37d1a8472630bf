"""Moves builds, with their model, through a folder or S3-compatible storage. docs/remotes.md gives the layout."""

"""Keeps credentials out of builds.

`names` judges columns and fields, `scanner` finds secrets in text, and `allowlist` applies a source's `keep`.
"""

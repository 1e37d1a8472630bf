"""Verified queries: SQL that a pack's owner has checked. `template` binds its parameters."""

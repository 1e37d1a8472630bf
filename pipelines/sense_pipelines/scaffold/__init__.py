"""Writes a first pack for a user's data, for `sense init`."""

"""Runs a pack's Great Expectations. `suite` makes the checks, and `validation` keeps a large table out of memory."""

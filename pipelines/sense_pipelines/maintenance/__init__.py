"""Looks after a pack's builds: lists and verifies them, rolls back, and frees space."""

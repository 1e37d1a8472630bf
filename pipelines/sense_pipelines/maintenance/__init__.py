"""Manages a pack's stored builds: `history` lists, verifies and restores them, and `gc` frees space."""

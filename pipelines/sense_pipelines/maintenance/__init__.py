"""Manages a pack's stored builds: `builds` lists, verifies and restores them, and `gc` frees space."""

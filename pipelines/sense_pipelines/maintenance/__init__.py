"""Manages a pack's stored builds: `history` lists and verifies them, `rollback` restores one, and `gc` frees space."""

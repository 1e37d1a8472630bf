"""Search across stores: rows and nodes found by keyword, with the passages that their cells name."""

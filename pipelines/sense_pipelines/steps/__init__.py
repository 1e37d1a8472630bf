"""Plain functions that each write one artifact."""

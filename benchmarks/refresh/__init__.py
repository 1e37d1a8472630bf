"""Measures the time and memory of building and refreshing a pack as its data grows."""

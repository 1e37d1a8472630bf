"""Loaders for the public data sets, whose files `benchmarks.data` fetches."""

"""Measures the time and memory that a malformed or oversized file adds to a build."""

"""Builds that are killed, raced or left without disk space: `python -m benchmarks.crashes`."""

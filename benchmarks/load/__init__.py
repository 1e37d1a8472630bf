"""Servers under load and under kills, on loopback. docs/results/operations.md has the results."""

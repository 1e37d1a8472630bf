"""Servers under load and under kills, on loopback. docs/team.md has the results."""

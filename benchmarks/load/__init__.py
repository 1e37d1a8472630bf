"""Servers under load and under kills, on loopback. docs/team.md describes each run."""

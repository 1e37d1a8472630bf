"""Structured requests for declared metrics, as the `metrics` tool takes them. Start at `planner`."""

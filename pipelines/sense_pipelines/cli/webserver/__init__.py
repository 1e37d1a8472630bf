"""What `sense ui` runs: Dagster's web server behind access control, and its daemons. Start with `services`."""

"""What `sense ui` runs: Dagster's web server behind a guard, and its daemons."""

"""The Dagster resource through which assets reach SENSE_HOME, and what it keeps out of the run history."""

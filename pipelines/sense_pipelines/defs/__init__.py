"""What Dagster sees: each pack's assets, checks, jobs, schedules and sensor, and the resource that they share.

Start with `factory`, which assembles them for one pack. `run` executes the build job for `sense build`, and `project`
and `component` add packs to a Dagster project of the user's.
"""

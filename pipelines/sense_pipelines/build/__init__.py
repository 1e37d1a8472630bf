"""Runs a pack's steps through the step cache, checks their results, and publishes them as a build.

Start with `step_table`, which declares every step. To add one, write its function in a folder under `steps/` and give
it an entry there: its Dagster asset, its caching and its place in the build all follow from the entry.
"""

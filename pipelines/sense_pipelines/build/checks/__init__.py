"""The checks that a build must pass before it is released.

To add one, define a `Check` here and list it on its step in `step_table`. It becomes a blocking Dagster asset check.
"""

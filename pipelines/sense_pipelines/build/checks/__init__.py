"""The checks that a build must pass before it is released.

To add one, decorate a function with `base.check` and list it in `step_table`. It becomes a blocking Dagster check.
"""

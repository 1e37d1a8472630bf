"""The checks that a build must pass before it is released.

To add one, decorate a function with `base.check` and list it in `step_table`. It becomes a blocking Dagster check.
Every build imports these modules, so a check imports its heavy libraries only when it is evaluated.
"""

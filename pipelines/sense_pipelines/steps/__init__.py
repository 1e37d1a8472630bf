"""The code of each build step: a plain function, in the step's `build.py`, that writes one artifact into a folder.

Nothing here uses Dagster. To add a step, write its function here and declare it in `build.step_table`.
"""

"""The Dagster instance that records runs: where it is, which runs are dead, and what its history keeps.

Dagster takes seconds to import, so these modules import it only once they have something to tell it.
"""

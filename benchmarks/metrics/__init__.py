"""The metrics that suites share: on ranked lists, on evidence, and on SQL results."""

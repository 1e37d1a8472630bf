"""The corpora, tasks and metrics of the navigation suites."""

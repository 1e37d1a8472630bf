"""The quality suites, one module for each kind. `benchmarks.registry` lists them by name."""

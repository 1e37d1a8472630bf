"""Public suites that measure Sense against baselines. Not part of the wheel."""

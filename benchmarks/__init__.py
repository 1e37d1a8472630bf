"""Benchmarks that measure Sense against baselines on public data. They are not part of the wheel.

Start at `__main__`. `suites` scores quality from `datasets` and `metrics`, `scale` times search, and `fitting` derives
the search weights. To add a suite, define a `harness.Suite` in `suites` and list it in `registry`.
"""

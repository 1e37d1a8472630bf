"""Every suite, in the order of the results page."""

from benchmarks.harness import Suite
from benchmarks.suites import text

SUITES: dict[str, Suite] = {suite.name: suite for module in (text,) for suite in module.SUITES}

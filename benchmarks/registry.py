"""Every suite, in the order of the results page."""

from benchmarks.harness import Suite
from benchmarks.suites import cross_store, graph, mixed, moving, navigation, tables, text

SUITES: dict[str, Suite] = {
    suite.name: suite
    for module in (text, tables, graph, cross_store, mixed, moving, navigation)
    for suite in module.SUITES
}

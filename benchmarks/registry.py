"""Every suite, in the order of the results page."""

from benchmarks.harness import Suite
from benchmarks.suites import (
    business,
    documents,
    graph,
    languages,
    mixed,
    moves_and_paths,
    navigation,
    public_sql,
    refusals,
    sql_check,
    table_text,
    tables,
    text,
)

SUITES: dict[str, Suite] = {
    suite.name: suite
    for module in (
        documents, languages, text, business, public_sql, tables, sql_check, graph, table_text, mixed, refusals,
        moves_and_paths, navigation,
    )
    for suite in module.SUITES
}  # fmt: skip

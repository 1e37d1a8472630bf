"""Checks an agent's own SQL for mistakes that raise no error: double counts, wrong joins and misspelt values.

`statement` parses it with SQLGlot, and `grain` derives each SELECT's functional dependencies. A check is a function
from a SELECT to its findings; to add one, list it in `_CHECKS`.
"""

import logging
from collections.abc import Iterator
from itertools import islice

from sense_runtime.artifacts.stores import Stores
from sense_runtime.sql.lint.context import Context, Finding
from sense_runtime.sql.lint.fan_out import check_fan_out
from sense_runtime.sql.lint.grain import analyze
from sense_runtime.sql.lint.joins import check_joins
from sense_runtime.sql.lint.literals import check_literals
from sense_runtime.sql.lint.statement import parse

__all__ = ["Finding", "lint"]

_CHECKS = (check_joins, check_literals, check_fan_out)
_MAX_FINDINGS = 5
_log = logging.getLogger(__name__)


def lint(stores: Stores, sql: str) -> list[Finding]:
    """Return the statement's likely mistakes. One that is too large or cannot be analyzed has none."""
    try:
        return list(islice(_findings(stores, sql), _MAX_FINDINGS))
    except Exception:  # SQLGlot knows only part of DuckDB's dialect, and advice must never cost the caller its rows.
        _log.debug("A statement could not be checked.", exc_info=True)
        return []


def _findings(stores: Stores, sql: str) -> Iterator[Finding]:
    blocks = analyze(parse(sql, stores.catalog), stores.catalog)
    context, seen = Context(stores), set()
    for finding in (one for check in _CHECKS for block in blocks for one in check(block, context)):
        if finding not in seen:
            seen.add(finding)
            yield finding

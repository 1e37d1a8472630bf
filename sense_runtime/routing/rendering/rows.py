"""Renders a SQL statement and its rows as a compact table within a token budget."""

import json
from collections.abc import Sequence
from typing import Any

from sense_runtime.artifacts.database import QueryResult
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.text.budget import BYTES_PER_TOKEN, clip, count_tokens, counted, max_that_fit

# The rows are the answer, so a long statement or a wide header may take only a share of the budget.
_HEADING_DIVISOR = 3
# Before rows are left out, long values are shortened to this.
_SHORT_CELL_TOKENS = 40
_MIN_CELL_TOKENS = 8
_SHORTENED = "Long values are shortened."


def show_rows(sql: str, result: QueryResult, budget: int) -> Evidence:
    """As much of `result` as fits. The structured rows are exactly those in the text."""
    heading = [sql.strip(), row_line(result.columns)]
    rows = result.rows[: _max_rows(result, budget)]

    def render(shown: list[list[Any]]) -> str:
        remarks = _notes(result, shown) if result.rows else ["No rows.", *_notes(result, shown)]
        return "\n".join([*heading, *map(row_line, shown), *(f"({remark})" for remark in remarks)])

    if count_tokens(render(rows)) > budget:
        heading = [clip(line, budget // _HEADING_DIVISOR) for line in heading]
        if count_tokens(render(rows)) > budget:
            rows = _shorten_cells(rows, len(result.columns), budget - count_tokens(render([])))
            rows = rows[: max_that_fit(len(rows), lambda count: render(rows[:count]), budget)]
    if not rows and count_tokens(render(rows)) > budget:
        heading = []
    return Evidence(
        clip(render(rows), budget),
        (Citation(", ".join(result.tables) or "query", sql),),
        {"columns": result.columns, "rows": rows, "truncated": result.truncated or rows != result.rows},
        tuple(_notes(result, rows)),
    )


def _max_rows(result: QueryResult, budget: int) -> int:
    """Bound how many rows could fit however they are shortened, so that the rest are never rendered."""
    min_bytes = 0
    for count, row in enumerate(result.rows, 1):
        min_bytes += sum(min(len(str(value)), _MIN_CELL_TOKENS) + 1 for value in row)
        if min_bytes > budget * BYTES_PER_TOKEN:
            return count
    return len(result.rows)


def _shorten_cells(rows: list[list[Any]], columns: int, room: int) -> list[list[Any]]:
    """Long values are cut, so that a few of them do not crowd out the other rows."""
    # A few tokens stay free for the remark that values were shortened, and one for each separator.
    room -= count_tokens(f"({_SHORTENED})") + 2
    first, even = room // columns - 1, room // (columns * max(len(rows), 1)) - 1
    tokens = max(min(_SHORT_CELL_TOKENS, first), even, _MIN_CELL_TOKENS)
    return [[_shorten(value, tokens) for value in row] for row in rows]


def _shorten(value: Any, tokens: int) -> Any:
    if not isinstance(value, str | list | dict) or count_tokens(_cell(value)) <= tokens:
        return value
    text = value if isinstance(value, str) else _json(value)
    # Escapes make a value longer in the table than it is.
    return clip(text, tokens * len(text.encode()) // len(_cell(text).encode()))


def _notes(result: QueryResult, shown: list[list[Any]]) -> list[str]:
    notes = []
    advice = "; raise `budget`." if len(shown) < len(result.rows) else "."
    if result.total is None:
        notes.append(f"Only {len(shown):,} of more than {counted(len(result.rows), 'row')} are shown{advice}")
    elif left_out := result.total - len(shown):
        notes.append(f"{left_out:,} of {counted(result.total, 'row')} left out{advice}")
    if shown != result.rows[: len(shown)]:
        notes.append(_SHORTENED)
    return [*notes, *result.notes]


def row_line(values: Sequence[Any]) -> str:
    return " | ".join(map(_cell, values))


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    # Text is quoted only where it could be taken for a null, a separator or a new row.
    if isinstance(value, str) and value not in ("", "NULL") and "|" not in value and value.isprintable():
        return value
    return _json(value)


def _json(value: Any) -> str:
    # Without the space, [100,200] reads as one number.
    return json.dumps(value, ensure_ascii=False, separators=(", ", ":"))

"""Words a diff, for the command line, Dagster and the console."""

from collections.abc import Iterator, Sequence
from typing import Any

from sense_runtime.evaluation.diff.model import AnswerDiff, BuildDiff, ColumnDiff, MetricDiff, TableDiff
from sense_runtime.text.budget import clip, counted
from sense_runtime.text.numbers import distinct_figures, figure

NO_CHANGE = "No difference was found."
_ANSWER_TOKENS = 30


def sections(diff: BuildDiff, limit: int | None = None) -> dict[str, list[str]]:
    """A sentence for each difference, under headings, the gravest first. A section is cut after `limit` of them."""
    columns = [(table, column) for table in diff.tables for column in table.columns]
    found = {
        "Gross shifts": [describe_gross_shift(table, column) for table, column in columns if column.gross],
        "Gold questions": list(map(_answer, diff.answers)),
        "Metrics": list(map(_metric, diff.metrics)),
        "Tables": [_table(table) for table in diff.tables if table.rows_before != table.rows_after],
        "Columns": [_column(table, column) for table, column in columns],
        "Sources": [f"{one.source} has {_moved(one.before, one.after, one.unit)}." for one in diff.counts],
        "Files": [f"{file.source}:{file.file} was {file.change}." for file in diff.files],
        "Notes": list(diff.notes),
    }
    return {heading: _cut(lines, limit) for heading, lines in found.items() if lines}


def describe_gross_shift(table: TableDiff, column: ColumnDiff) -> str:
    """It quotes no value, so it may go into any log."""
    name = f"The column {table.id}.{column.name}"
    if not (column.before and column.after):
        return f"{name} is gone."
    if column.factor:
        verb, by = ("multiplied", column.factor) if column.factor > 1 else ("divided", 1 / column.factor)
        return f"{name} has had its values {verb} by {float(f'{by:.3g}'):,.15g}."
    if column.gross == "zero":
        return f"{name} is now zero in every row."
    if column.after.nulls <= column.before.nulls:
        return f"{name} is now blank in every row."
    rows = counted(table.rows_after or 0, "row")
    return f"{name} is null in {column.after.nulls:,} of {rows}, up from {column.before.nulls:,}."


def _cut(lines: list[str], limit: int | None) -> list[str]:
    return lines if limit is None or len(lines) <= limit else [*lines[:limit], f"And {len(lines) - limit:,} more."]


def _moved(before: int, after: int, unit: str) -> str:
    return f"{counted(after, unit)}, {'up' if after > before else 'down'} from {before:,}"


def _table(table: TableDiff) -> str:
    if table.rows_before is None or table.rows_after is None:
        return f"{table.id} was {table.change}, with {counted(table.rows_before or table.rows_after or 0, 'row')}."
    return f"{table.id} has {_moved(table.rows_before, table.rows_after, 'row')}."


def _column(table: TableDiff, column: ColumnDiff) -> str:
    return f"{table.id}.{column.name} {'; '.join(_column_changes(table, column))}."


def _column_changes(table: TableDiff, column: ColumnDiff) -> Iterator[str]:
    if not ((before := column.before) and (after := column.after)):
        yield f"was {column.change}"
        return
    if before.type != after.type:
        yield f"is {after.type}, and was {before.type}"
    if column.changed_rows:
        yield f"changed in {column.changed_rows:,} of {counted(table.matched_rows, 'row')} compared"
    if before.nulls != after.nulls or (before.nulls and not (after.summary or column.changed_rows)):
        yield f"is null in {after.nulls:,} of {counted(table.rows_after or 0, 'row')}, and was in {before.nulls:,}"
    if after.summary:
        yield f"went from {before.summary} to {after.summary}"
    elif column.gross and not column.changed_rows and before.nulls == after.nulls:
        yield "lost its values"


def _metric(metric: MetricDiff) -> str:
    if metric.change != "changed":
        return f"{metric.name} was {metric.change}."
    before, after, growth = _total(metric.before), _total(metric.after), ""
    if isinstance(metric.before, int | float) and isinstance(metric.after, int | float):
        before, after = distinct_figures(metric.before, metric.after)
        growth = f" ({metric.after / metric.before - 1:+,.1%})" if metric.before > 0 else ""
    redefined = " Its definition changed." if metric.redefined else ""
    return f"{metric.name} went from {before} to {after}{growth}.{redefined}"


def _total(value: Any) -> str:
    return figure(value) if isinstance(value, int | float) else "no value" if value is None else str(value)


def _answer(answer: AnswerDiff) -> str:
    if answer.problem:
        return f"{answer.question} It can no longer be answered. {answer.problem}"
    parts = [answer.question]
    gone = [fact for fact in answer.before if fact not in answer.after]
    come = [fact for fact in answer.after if fact not in answer.before]
    if gone or come:
        parts.append(f"The answer has {_listed(come)} in place of {_listed(gone)}.")
    if answer.recall_before != answer.recall_after:
        parts.append(f"Evidence recall went from {answer.recall_before:.2f} to {answer.recall_after:.2f}.")
        parts += [f"Missing: {_listed(answer.missing)}."] if answer.missing else []
    return " ".join(parts)


def _listed(facts: Sequence[str]) -> str:
    return clip(", ".join(facts), _ANSWER_TOKENS) or "nothing"

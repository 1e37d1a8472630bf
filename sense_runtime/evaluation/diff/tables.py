"""Compares the tables of two builds, column by column."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import duckdb

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.catalog import Catalog, Column, Table
from sense_runtime.artifacts.duckdb_connection import connect_for_loading
from sense_runtime.artifacts.manifest import unreadable_error
from sense_runtime.evaluation.diff import distributions, gross_shifts
from sense_runtime.evaluation.diff.model import ColumnDiff, ColumnState, GrossShift, TableDiff
from sense_runtime.evaluation.diff.pairs import change_of, paired
from sense_runtime.evaluation.diff.samples import Samples, attach

_MIN_DISTANCE = 0.1
_MIN_NULL_SHARE_MOVED = 0.05


def diff_tables(before: Path, after: Path) -> list[TableDiff]:
    """The tables that differ between the `tables` folders of two builds."""
    try:
        if (before / layout.DATABASE_FILE).samefile(after / layout.DATABASE_FILE):
            return []
        with connect_for_loading(memory_limit="1GB") as database:
            attach(database, before / layout.DATABASE_FILE, after / layout.DATABASE_FILE)
            found = (_table(database, old, new) for _, old, new in paired(_tables(before), _tables(after)))
            return list(filter(None, found))
    except (OSError, ValueError, duckdb.IOException) as error:
        raise unreadable_error(before.parent, str(error).partition("\n")[0]) from None


def _tables(folder: Path) -> dict[str, Table]:
    """By id in lower case, as SQL sees them."""
    catalog = Catalog.model_validate_json((folder / layout.CATALOG_FILE).read_bytes())
    return {table.id.lower(): table for table in catalog.tables}


def _table(database: duckdb.DuckDBPyConnection, old: Table | None, new: Table | None) -> TableDiff | None:
    if not (old and new):
        rows = (old.rows if old else None, new.rows if new else None)
        return next(TableDiff(table.id, change_of(old, new), *rows) for table in (old, new) if table)
    if old.version and old.version == new.version:
        return None
    samples = Samples(database, old, new)
    columns = tuple(_columns(samples))
    if not columns and old.rows == new.rows:
        return None
    return TableDiff(new.id, "changed", old.rows, new.rows, columns, samples.matched_rows)


def _columns(samples: Samples) -> Iterator[ColumnDiff]:
    by_name = ({column.name.lower(): column for column in table.columns} for table in (samples.old, samples.new))
    for _, old, new in paired(*by_name):
        if old and new:
            yield from filter(None, [_column(samples, old, new)])
        elif new:
            yield ColumnDiff(new.name, "added", None, ColumnState(new.type, new.nulls))
        elif old:
            gross: GrossShift | None = "gone" if samples.new.rows else None
            yield ColumnDiff(old.name, "removed", ColumnState(old.type, old.nulls), None, gross=gross)


def _column(samples: Samples, old: Column, new: Column) -> ColumnDiff | None:
    before, after = ColumnState(old.type, old.nulls), ColumnState(new.type, new.nulls)
    if not (samples.old.rows and samples.new.rows):
        return None if old.type == new.type else ColumnDiff(new.name, "changed", before, after)
    values = samples.values(old, new)
    distance, summaries = distributions.shift(values) if values else (0.0, ("", ""))
    gross, factor = gross_shifts.gross_shift(samples, old, new, values)
    if is_shifted := bool(distance >= _MIN_DISTANCE or factor):
        before, after = replace(before, summary=summaries[0]), replace(after, summary=summaries[1])
    nulls_moved = abs(old.nulls / samples.old.rows - new.nulls / samples.new.rows) >= _MIN_NULL_SHARE_MOVED
    changed = samples.changed_rows(new)
    if not (gross or is_shifted or nulls_moved or changed or old.type != new.type):
        return None
    return ColumnDiff(new.name, "changed", before, after, changed, round(distance, 3), factor, gross)

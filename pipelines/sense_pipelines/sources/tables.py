"""The `tables` source: a table for each CSV, TSV, JSON, JSON Lines or Parquet file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath

import pyarrow.parquet as pq

from sense_pipelines.sources.base import Fetched, Reader, SourceFile, SourceTable
from sense_pipelines.sources.tabular.columns import typed
from sense_pipelines.sources.tabular.delimited import read_delimited
from sense_pipelines.sources.tabular.files import SUFFIXES, format_of, reading
from sense_pipelines.sources.tabular.names import Selection, distinct_names, table_spec
from sense_pipelines.sources.tabular.rows import delimited_rows, json_rows, parquet_rows
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError


def read_tables(source: Fetched, report: LoadReport) -> Iterator[SourceTable]:
    selection = Selection(source)
    for name, file in zip(_table_names(source.files), source.files, strict=True):
        if not selection.skips_table(name):
            yield from _read_file(source, name, file, selection, report)
    selection.check_all_matched()


def _read_file(
    source: Fetched, name: str, file: SourceFile, selection: Selection, report: LoadReport
) -> Iterator[SourceTable]:
    where = f"{source.name}:{file.name}"
    header: list[str] = []

    def choose(written: Sequence[str]) -> dict[int, str]:
        header.extend(written)
        return selection.columns(name, written)

    with ExitStack() as stack:
        with reading(where):
            match format_of(file, where):
                case "parquet":
                    rows = parquet_rows(stack.enter_context(pq.ParquetFile(file.path)), choose)
                case "json":
                    rows = json_rows(file, choose, where, report.notes)
                case "delimited":
                    text = read_delimited(file, where, report.notes, quote_lines=not (source.exclude or source.include))
                    rows = delimited_rows(text, choose, where, report.notes)
            if not header:
                if len(source.files) == 1:
                    raise SenseError(f"{where} is empty: it has no columns. Export it again.")
                report.skip(source.name, file.name, "it is empty")
            if not rows.schema.names:
                return
            table = stack.enter_context(typed(name, rows, table_spec(source, name), where, report.notes))
        yield table


def _table_names(files: Sequence[SourceFile]) -> list[str]:
    """Each file's stem. Where stems clash, the folders go in front; where those do too, the ending goes behind."""
    paths = [PurePosixPath(file.name) for file in files]
    names = [path.stem for path in paths]
    for with_ending in (False, True):
        counts = Counter(name.lower() for name in names)
        names = [
            "_".join([*path.parent.parts, path.stem, *([path.suffix[1:]] if with_ending else [])])
            if counts[name.lower()] > 1
            else name
            for name, path in zip(names, paths, strict=True)
        ]
    return distinct_names(names)


READER = Reader("tables", SUFFIXES, read_tables, selects_names=True)

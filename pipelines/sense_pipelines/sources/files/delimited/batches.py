"""Turns the rows of a CSV file or a sheet into Arrow batches of text, with only the wanted columns."""

from collections.abc import Iterator

import pyarrow as pa

from sense_pipelines.sources.batching import in_batches
from sense_pipelines.sources.files.delimited.layout import TextTable
from sense_pipelines.sources.names import ColumnChooser
from sense_pipelines.sources.type_inference import parsers
from sense_pipelines.sources.type_inference.inference import BATCH_ROWS, UntypedRows, to_batch
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.budget import counted


def delimited_rows(table: TextTable, choose: ColumnChooser, where: str, notes: list[str]) -> UntypedRows:
    kept = choose(table.header)
    schema = pa.schema([(name, pa.large_string()) for name in kept.values()])

    def batches() -> Iterator[pa.RecordBatch]:
        spelled = word_list("exportedNulls")
        missing, found = {"", *spelled}, 0
        for rows in in_batches((row.cells for row in table.rows), BATCH_ROWS):
            columns = [cells for at, cells in enumerate(zip(*rows, strict=True)) if at in kept]
            found += sum(cells.count(null) for cells in columns for null in spelled)
            yield to_batch(([None if cell in missing else cell for cell in cells] for cells in columns), schema)
        if found:
            notes.append(f"{where}: {counted(found, 'value')} written as {' or '.join(spelled)}, loaded as null.")

    unnamed = frozenset(name for at, name in kept.items() if not table.header[at])
    allowed = {name: (parsers.POINT,) if at in table.fractional else parsers.ALL for at, name in kept.items()}
    return UntypedRows(schema, batches(), allowed, table.decimal_point, unnamed)

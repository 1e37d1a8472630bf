"""Detects the format of a file of rows, and turns a failure to read one into a clear error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import pyarrow as pa

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.decoding import UnreadableFile, read_lines
from sense_pipelines.sources.files.json.parser import LINE_SUFFIXES
from sense_pipelines.sources.signatures import GZIP, OLD_OFFICE, SQLITE, ZIP, first_bytes
from sense_runtime.errors import SenseError

Format = Literal["delimited", "json", "parquet", "workbook"]

_DELIMITED = frozenset({".csv", ".tsv", ".tab", ".psv"})
_JSON = LINE_SUFFIXES | {".json"}
SUFFIXES = _DELIMITED | _JSON | {".parquet", ".xlsx", ".xlsm", ".xls", ".ods"}
# As pyoxigraph names them.
RDF_FORMATS = {
    ".ttl": "TURTLE",
    ".turtle": "TURTLE",
    ".n3": "TURTLE",
    ".nt": "N_TRIPLES",
    ".nq": "N_QUADS",
    ".trig": "TRIG",
    ".jsonld": "JSON_LD",
    # Editors save Turtle under these too, so RDF/XML is told by its content.
    ".rdf": "TURTLE",
    ".owl": "TURTLE",
}
RDF_SUFFIXES = frozenset(RDF_FORMATS)

_OTHER_FORMATS = {
    GZIP: "compressed with gzip. Unpack it first",
    SQLITE: "a SQLite database. Give it a source of type 'sqlite'",
}


def format_of(file: SourceFile, where: str) -> Format:
    start = first_bytes(file.path)
    if start.startswith((ZIP, OLD_OFFICE)):
        return "workbook"
    for mark, advice in _OTHER_FORMATS.items():
        if start.startswith(mark):
            raise SenseError(f"{where} cannot be read as rows: it is {advice}.")
    if file.suffix == ".parquet" or (start.startswith(b"PAR1") and file.suffix not in SUFFIXES):
        return "parquet"
    if file.suffix in _JSON:
        return "json"
    first = next((line.strip() for line in read_lines(file.path, file.encoding) if line.strip()), "")
    if first.lower().startswith(("<!doctype", "<html", "<?xml")):
        raise SenseError(f"{where} cannot be read as rows: it is a web page or XML. Export the data as CSV or JSON.")
    return "json" if file.suffix not in _DELIMITED and first.startswith(("{", "[")) else "delimited"


@contextmanager
def read_errors(where: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise SenseError(f"{where} cannot be read: its values are nested too deeply. Flatten them.") from None
    except UnreadableFile as error:
        raise SenseError(f"{where} cannot be read: {error}.") from None
    except (pa.ArrowException, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip().rstrip(".")
        raise SenseError(f"{where} cannot be read: {cause}. Save it again as CSV, JSON, Parquet or xlsx.") from None

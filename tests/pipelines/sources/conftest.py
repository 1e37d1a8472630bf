"""Sources made of files that a test writes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pytest
from pydantic import TypeAdapter

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.loading import read
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.sources import AnySource

Files = Mapping[str, str | bytes]


@pytest.fixture
def report() -> LoadReport:
    return LoadReport()


@pytest.fixture
def read_files(tmp_path: Path, report: LoadReport) -> Callable[..., Any]:
    """Reads files as a source called `shop`. Tables come back as lists of rows, by name."""

    def run(kind: str, files: Files, **options: Any) -> Any:
        cached = []
        for number, (name, content) in enumerate(files.items()):
            path = tmp_path / f"cached{number}"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            cached.append(SourceFile(name, "", path, options.get("encoding")))
        spec = TypeAdapter(AnySource).validate_python({"type": kind, "path": ".", **options})
        found = read(Fetched("shop", spec, tuple(cached), tuple(spec.include), tuple(spec.exclude)), report)
        if kind in ("documents", "records", "triples"):
            return list(found)
        return {table.name: table.rows.read_all().to_pylist() for table in found}

    return run

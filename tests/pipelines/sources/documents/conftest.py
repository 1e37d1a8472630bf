from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest

from sense_pipelines.sources.documents.converters import convert
from sense_pipelines.sources.documents.formats import format_of


@pytest.fixture
def read():
    """What a file's converter gives in this process, with its notes for the load report."""

    def read(name, content):
        data, notes = content if isinstance(content, bytes) else content.encode(), []
        converted = convert(format_of(PurePosixPath(name).suffix, data), data, None, notes.append)
        return SimpleNamespace(**vars(converted), notes=notes)

    return read

import hashlib
from types import SimpleNamespace

import pytest

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.steps.chunks.build import build_chunks
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.pack.model import Chunking
from sense_runtime.pack.sources import DocumentsSource


@pytest.fixture
def chunk(tmp_path_factory):
    """What the `chunks` step makes of some files. Calls share what they remember only if given the same `memos`."""

    def chunk(files, tokens=24, memos=None, advance=lambda amount: None):
        folder, report, listed = tmp_path_factory.mktemp("chunks"), LoadReport(), []
        for number, (name, content) in enumerate(files.items()):
            data = content if isinstance(content, bytes) else content.encode()
            (folder / str(number)).write_bytes(data)
            listed.append(SourceFile(name, hashlib.sha256(data).hexdigest(), folder / str(number)))
        source = Fetched("s", DocumentsSource(type="documents", path="."), tuple(listed))
        embedder = prepare_embedder(EmbedderSpec(provider="hash"), folder)
        parsed = build_chunks(
            [source], Chunking(tokens=tokens), embedder, folder, report, advance, memos or folder / "m"
        ).parsed
        written = {file.stem: map_arrow(file).to_pylist() for file in folder.glob("*.arrow")}
        return SimpleNamespace(report=report, parsed=parsed, **written)

    return chunk


@pytest.fixture
def convert(chunk):
    """The one document that a file becomes."""

    def convert(name, content):
        built = chunk({name: content})
        assert built.report.skipped == []
        return SimpleNamespace(**built.documents[0])

    return convert


@pytest.fixture
def reason(chunk):
    """Why a file is skipped."""
    return lambda name, content: chunk({name: content}).report.skipped[0].reason

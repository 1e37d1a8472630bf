"""Splits parsing and embedding into shards. A shard only fills a cache, from which the usual step then builds.

So a shard can run twice, or not at all, without changing the build.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from sense_pipelines.build import step_table
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.sources.fetch.snapshot import Snapshot
from sense_pipelines.steps.chunks import memo_of_files, read_ahead, unread_files
from sense_pipelines.steps.embeddings.build import embed_ahead, unembedded_rows
from sense_pipelines.steps.memo import Memo
from sense_runtime.artifacts.layout import CHUNKS, EMBEDDINGS
from sense_runtime.home import write_atomically
from sense_runtime.indexing.passages import PassageTables
from sense_runtime.limits import Limit

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Sharding:
    verb: str
    counted_as: str
    """The name in the asset's metadata for how many items were worked on."""
    split: Callable[[Workspace], list[list[Any]]]
    """What the cache lacks, as JSON values, in shards."""
    fill: Callable[[Workspace, list[Any]], None]

    def plan(self, work: Workspace) -> int:
        """Leaves each shard's items in the run's folder, and returns how many shards there are."""
        shards = self.split(work)
        for number, items in enumerate(shards):
            write_atomically(self._file(work, number), json.dumps(items))
        return len(shards)

    def run(self, work: Workspace, number: int) -> None:
        self.fill(work, json.loads(self._file(work, number).read_bytes()))

    def done(self, work: Workspace) -> int:
        """How many items this run's shards had."""
        return sum(len(json.loads(file.read_bytes())) for file in self._file(work, 0).parent.glob("*.json"))

    def _file(self, work: Workspace, number: int) -> Path:
        return work.run_folder / "shards" / self.verb / f"{number}.json"


def _split_files(work: Workspace) -> list[list[Any]]:
    inputs, sources = step_table.fetched(work, "documents")
    if work.has(CHUNKS, inputs, step_table.chunks_settings(work)):
        return []
    return [
        [(source, file.name, file.sha256) for file in shard]
        for source, files in unread_files(sources, _memo(work)).items()
        for shard in _slices(files, Limit.SHARD_FILES.get())
    ]


def _parse(work: Workspace, files: list[Any]) -> None:
    source = files[0][0]
    snapshot = Snapshot(files={name: sha256 for _, name, sha256 in files}, include=(), exclude=())
    tables = PassageTables(work.pack.chunking, work.embedder.count_tokens)
    read_ahead(snapshot.fetched(source, work.pack.sources[source]), tables, _memo(work))


def _memo(work: Workspace) -> Memo:
    return memo_of_files(step_table.memos_of(work, CHUNKS), work.pack.chunking, work.embedder)


def _split_texts(work: Workspace) -> list[list[Any]]:
    passages = work.output(CHUNKS)
    if work.has(EMBEDDINGS, [passages], step_table.embeddings_settings(work)):
        return []
    return _slices(unembedded_rows(passages.folder, work.embedder), Limit.SHARD_TEXTS.get())


def _embed(work: Workspace, rows: list[Any]) -> None:
    embed_ahead(work.output(CHUNKS).folder, rows, work.embedder, work.progress)


def _slices(items: Sequence[_Item], size: int) -> list[list[_Item]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


SHARDED = {
    CHUNKS: Sharding("parse", "parsed", _split_files, _parse),
    EMBEDDINGS: Sharding("embed", "embedded", _split_texts, _embed),
}

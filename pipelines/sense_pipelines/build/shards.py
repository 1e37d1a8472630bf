"""Splits parsing and embedding into shards for a cluster's workers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sense_pipelines.build.step import Sharding, Step, StepContext
from sense_pipelines.build.workspace import Workspace
from sense_pipelines.sources.batching import in_batches
from sense_pipelines.sources.fetch.snapshot import Snapshot
from sense_pipelines.steps.memo import Memo
from sense_runtime.artifacts.layout import CHUNKS
from sense_runtime.home import write_atomically
from sense_runtime.limits import Limit


@dataclass(frozen=True)
class Shards:
    """The shards of one step in one run."""

    step: Step
    work: Workspace

    def plan(self) -> int:
        """Write each shard's items, and return how many shards there are."""
        assert self.step.sharding
        shards = [] if self.step.is_cached(self.work) else self.step.sharding.split(self.step.context(self.work))
        for number, items in enumerate(shards):
            write_atomically(self._folder / f"{number}.json", json.dumps(items))
        return len(shards)

    def run(self, number: int) -> None:
        assert self.step.sharding
        items = json.loads((self._folder / f"{number}.json").read_bytes())
        self.step.sharding.fill(self.step.context(self.work), items)

    def item_count(self) -> int:
        return sum(len(json.loads(file.read_bytes())) for file in self._folder.glob("*.json"))

    @property
    def _folder(self) -> Path:
        return self.work.run_folder / "shards" / self.step.name


def _split_files(step: StepContext) -> list[list[Any]]:
    from sense_pipelines.steps.chunks.parse_cache import unparsed_files

    return [
        [(source, file.name, file.sha256) for file in shard]
        for source, files in unparsed_files(step.sources, _memo(step)).items()
        for shard in in_batches(files, Limit.SHARD_FILES.get())
    ]


def _parse(step: StepContext, files: list[Any]) -> None:
    from sense_pipelines.steps.chunks.parse_cache import parse_shard
    from sense_runtime.indexing.passages import PassageTableBuilder

    source, pack = files[0][0], step.work.pack
    snapshot = Snapshot(files={name: sha256 for _, name, sha256 in files}, include=(), exclude=())
    tables = PassageTableBuilder(pack.chunking, step.work.embedder.count_tokens)
    parse_shard(snapshot.fetched(source, pack.sources[source]), tables, _memo(step))


def _memo(step: StepContext) -> Memo:
    from sense_pipelines.steps.chunks.parse_cache import parse_memo

    return parse_memo(step.memos, step.work.pack.chunking, step.work.embedder)


def _split_texts(step: StepContext) -> list[list[Any]]:
    from sense_pipelines.steps.embeddings.build import unembedded_rows

    return list(in_batches(unembedded_rows(step.inputs[CHUNKS], step.work.embedder), Limit.SHARD_TEXTS.get()))


def _embed(step: StepContext, rows: list[Any]) -> None:
    from sense_pipelines.steps.embeddings.build import embed_shard

    embed_shard(step.inputs[CHUNKS], rows, step.work.embedder, step.work.progress)


PARSING = Sharding("parse", "parsed", _split_files, _parse)
EMBEDDING = Sharding("embed", "embedded", _split_texts, _embed)

"""Builds a pack of each size from precomputed vectors, since embedding them would take hours."""

import hashlib
import json
import shutil
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import lancedb
import pyarrow as pa

from benchmarks.environment import settings
from benchmarks.harness import Run
from benchmarks.scale.corpus import SeedCorpus
from sense_pipelines.build.candidate import seal
from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.build.step import Step, StepContext
from sense_pipelines.build.step_table import STEPS, run_steps
from sense_pipelines.build.workspace import Workspace
from sense_runtime.artifacts import layout
from sense_runtime.artifacts.arrow import map_arrow, vector_column
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.releases.pointers import Pointer, is_built, write_pointer

# Longer than any passage, so that each record stays one passage.
_CHUNKING = {"tokens": 100_000}


def pack_of(run: Run, corpus: SeedCorpus, size: int) -> str:
    """The name of a live pack of this size with an HNSW graph. It is kept, as the large ones take long to make."""
    # Keyed by the real vectors, since the last bits of the synthetic ones differ with the number of threads.
    name = f"scale-{size}-{hashlib.sha256(corpus.real.data).hexdigest()[:8]}"
    if is_built(built := f"bench-{name}{'-slice' * run.is_slice}"):
        return built
    records = "".join(json.dumps(record) + "\n" for record in corpus.records(size))
    sources = {"passages": {"type": "records", "path": "passages.jsonl"}}
    pack_file = run.write_pack(name, {"passages.jsonl": records}, sources=sources, chunking=_CHUNKING)
    work = Workspace(pack_file, uuid.uuid4().hex, run.progress, private=True)
    with cache_read_lock(), settings(SENSE_MAX_SCANNED_PASSAGES=1, SENSE_MAX_DOCUMENT_MB=1_000):
        run_steps(work, (STEPS | {layout.EMBEDDINGS: _precomputed_embeddings(corpus.vectors(size))}).values())
        write_pointer(built, Pointer(build=seal(work).id, earlier=[], pack_file=str(pack_file.path)))
    shutil.rmtree(work.root)
    return built


def _precomputed_embeddings(vectors: Vectors) -> Step:
    def build(step: StepContext, out: Path, report: LoadReport) -> dict[str, Any]:
        table = pa.table(map_arrow(step.inputs[layout.CHUNKS] / layout.PASSAGES_FILE)).append_column(
            "vector", vector_column(vectors)
        )
        lancedb.connect(out).create_table(layout.LANCE_TABLE, table)
        return {"embedded": 0, "embedder": step.work.embedder.identity.model_dump()}

    return replace(STEPS[layout.EMBEDDINGS], build=build, settings=lambda work: "precomputed")

"""Runs the parts of the scale benchmark, and keeps their raw results."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Run
from benchmarks.results import this_machine
from benchmarks.scale.builds import pack_of
from benchmarks.scale.corpus import MAX_WHOLE_TEXTS, real_corpus
from benchmarks.scale.timing import Sample, in_subprocess
from sense_runtime.engine.pack import leased_build
from sense_runtime.releases.pointers import build_folder, read_pointer

SIZES = (25_000, 100_000, 500_000, 1_000_000)
PARTS = ("exact", "indexed", "cores", "servers", "launch", "search", "embedding")
FILE = "scale.parquet"


def measure(run: Run, sizes: Sequence[int] = SIZES, parts: Collection[str] = PARTS) -> Iterator[Sample]:
    from benchmarks.scale import servers, text, vectors  # They need the peers, which the report does not.

    def searches(folder: Path) -> list[Sample]:
        in_subprocess(text.prepare_peers, folder, one_core=False)
        return in_subprocess(text.searches, folder, corpus.questions, one_core=True)

    with real_corpus(run) as corpus, leased_build(corpus.engine) as build:
        packs = {size: pack_of(run, corpus, size) for size in sizes}
        with run.progress.task("timing", sum(packs), "texts") as advance:
            for size, pack in packs.items():
                if "exact" in parts:
                    yield from in_subprocess(vectors.exact, pack, corpus.query_vectors, one_core=True)
                if "indexed" in parts:
                    in_subprocess(vectors.prepare_peers, pack, one_core=False)
                    yield from in_subprocess(vectors.indexed, pack, corpus.query_vectors, one_core=True)
                if "cores" in parts:
                    yield from in_subprocess(vectors.on_all_cores, pack, corpus.query_vectors, one_core=False)
                if "servers" in parts:
                    yield from in_subprocess(servers.two_servers, pack, corpus.questions, one_core=True)
                if "search" in parts and len(corpus.real) < size <= MAX_WHOLE_TEXTS:
                    yield from searches(build_folder(pack, read_pointer(pack).build))
                advance(size)
        if "launch" in parts:
            yield from servers.launches(packs)
        if "search" in parts:
            yield from searches(build.folder)
        if "embedding" in parts:
            yield from in_subprocess(text.embedding, build.folder, one_core=False)


def save(samples: Sequence[Sample], folder: Path) -> None:
    """Replace the stored samples of the same test and size, so that a ratio always compares times from one run."""
    renewed = {(sample.test, sample.size) for sample in samples}
    earlier = load(folder)[0] if (folder / FILE).exists() else []
    rows = [asdict(sample) for sample in [*(s for s in earlier if (s.test, s.size) not in renewed), *samples]]
    table = pa.Table.from_pylist(rows)
    table = table.set_column(
        table.column_names.index("values"), "values", table["values"].cast(pa.list_(pa.float32()), safe=False)
    )
    folder.mkdir(parents=True, exist_ok=True)
    table = table.replace_schema_metadata({"run": json.dumps({"format": 1, "machine": this_machine()})})
    pq.write_table(table, folder / FILE, compression="zstd")


def load(folder: Path) -> tuple[list[Sample], str]:
    """The samples, and the machine that they were taken on."""
    table = pq.read_table(folder / FILE)
    return [Sample(**row) for row in table.to_pylist()], json.loads(table.schema.metadata[b"run"])["machine"]

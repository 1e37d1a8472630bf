"""Erases the stored vectors that no build needs, since much of a text can be recovered from its vector."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from sense_pipelines.maintenance.removal import Remover
from sense_pipelines.steps.embeddings.store import VectorStore, recorded_keys, store_folder, text_keys
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.artifacts.layout import CHUNKS, PASSAGES_FILE
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.home import write_atomically
from sense_runtime.text.language import UNRELATED_QUESTIONS

# Long enough for a weekly sweep, or a first build that was interrupted, to find its vectors again.
_UNUSED_SECONDS = 14 * 24 * 3600
# Lists the hash of each passages file that the previous collection kept vectors for.
_ROOTS_FILE = "roots"
_PASSAGES = f"{CHUNKS}/{PASSAGES_FILE}"


def remove_vectors(builds: Iterable[Path], remover: Remover, *, purge: bool) -> int:
    """Keeps the vectors of these builds and, without `purge`, those used lately. Returns how many were removed."""
    roots: dict[Path, dict[str, Path]] = defaultdict(dict)
    for build in builds:
        with suppress(SenseError):  # A damaged build's texts can be embedded again.
            manifest = read_manifest(build)
            roots[store_folder(manifest.embedder)][manifest.files[_PASSAGES].sha256] = build
    return sum(_collect(store, roots[store.folder], remover, purge) for store in VectorStore.all())


def _collect(store: VectorStore, builds: dict[str, Path], remover: Remover, purge: bool) -> int:
    roots_file, removed = store.folder / _ROOTS_FILE, 0
    with store.lock:
        records = set(store.use_records())
        expired = {record for record in records if purge or time.time() - record.stat().st_mtime > _UNUSED_SECONDS}
        previous = roots_file.read_text(encoding="utf-8").split() if roots_file.exists() else []
        # Otherwise nothing can have become garbage, and a scheduled build that changed nothing need not open LanceDB.
        if purge or expired or not builds.keys() >= set(previous):
            kept = [*map(recorded_keys, records - expired), *_build_keys(builds.values())]
            removed, size = store.retain(kept, dry_run=remover.dry_run)
            remover.bytes += size
        for record in expired:
            remover.remove(record)
        if not remover.dry_run:
            write_atomically(roots_file, "\n".join(builds))
    return removed


def _build_keys(builds: Iterable[Path]) -> Iterator[pa.Array]:
    for build in builds:
        with suppress(SenseError, OSError, pa.ArrowInvalid):
            identity, passages = read_manifest(build).embedder, pa.table(map_arrow(build / _PASSAGES))
            texts = searched_texts(passages, identity.passage_prefix)
            yield text_keys([*texts, *(identity.query_prefix + question for question in UNRELATED_QUESTIONS)])

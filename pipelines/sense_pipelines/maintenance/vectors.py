"""Removes the cached vectors of texts that no build has. A vector can be turned back into much of its text."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from sense_pipelines.maintenance.removal import Remover
from sense_pipelines.steps.embeddings.vector_files import VectorFiles, keys_of, keys_used, model_folder, model_folders
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.documents import searched_texts
from sense_runtime.artifacts.layout import CHUNKS, PASSAGES_FILE
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.errors import SenseError
from sense_runtime.text.language import unrelated_questions

# Long enough for a weekly sweep, or a first build that was interrupted, to find its vectors again.
_UNUSED_SECONDS = 14 * 24 * 3600


def remove_vectors(builds: Iterable[Path], remover: Remover, *, purge: bool) -> int:
    """Spares those of these builds and, without `purge`, those that were used lately. Returns how many went."""
    needed, removed = _keys_by_model(builds), 0
    for folder in model_folders():
        files = VectorFiles(folder)
        with files.lock:
            for use in files.uses():
                if purge or time.time() - use.stat().st_mtime > _UNUSED_SECONDS:
                    remover.remove(use)
                else:
                    needed[folder].append(keys_used(use))
            for partial in files.partial_files() if purge else ():
                remover.remove(partial)
            vectors, size = files.keep_only(needed[folder], dry_run=remover.dry_run)
        removed += vectors
        remover.bytes += size
    return removed


def _keys_by_model(builds: Iterable[Path]) -> dict[Path, list[pa.Array]]:
    keys: dict[Path, list[pa.Array]] = defaultdict(list)
    seen: set[tuple[str, str]] = set()
    for build in builds:
        with suppress(SenseError, OSError, pa.ArrowInvalid):  # A damaged build's texts can be embedded again.
            manifest, file = read_manifest(build), f"{CHUNKS}/{PASSAGES_FILE}"
            identity = manifest.embedder
            if (content := (identity.digest, manifest.files[file].sha256)) not in seen:
                texts = [identity.passage_prefix + text for text in searched_texts(pa.table(map_arrow(build / file)))]
                calibration = [identity.query_prefix + question for question in unrelated_questions()]
                keys[model_folder(identity)].append(keys_of([*texts, *calibration]))
                seen.add(content)
    return keys

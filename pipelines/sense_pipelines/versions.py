"""Hashes of the code that makes a result, so that no result outlives it and no version needs raising by hand."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import sense_runtime
from sense_runtime.hashing import hash_file, hash_value

_RUNTIME, _PIPELINES = Path(sense_runtime.__file__).parent, Path(__file__).parent
_TEXT_LIBRARIES = "charset-normalizer lxml markdown-it-py pypdfium2 pystemmer python-docx pyyaml regex tokenizers"


@cache
def code_version() -> str:
    """Of all of Sense, and the libraries that read and analyse text."""
    return _version_of([_RUNTIME, _PIPELINES])


@cache
def text_code_version() -> str:
    """Of only the code and the libraries that read, cut and analyse text."""
    runtime = (_RUNTIME / name for name in ("artifacts", "chunking", "embedding", "text"))
    return _version_of([_PIPELINES / "steps", _PIPELINES / "sources", *runtime])


def _version_of(folders: Iterable[Path]) -> str:
    files = [file for folder in folders for ending in ("py", "json") for file in folder.rglob(f"*.{ending}")]
    hashes = sorted(hash_file(file) for file in files if not file.is_relative_to(_PIPELINES / "bundled"))
    return hash_value([hashes, [version(name) for name in _TEXT_LIBRARIES.split()]])

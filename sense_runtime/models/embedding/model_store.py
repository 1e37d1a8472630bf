"""Model files, kept by their hash under `$SENSE_HOME/models/` so that serving never downloads."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from sense_runtime.hashing import files_under, hash_file, hash_files, hash_value
from sense_runtime.home import make_folder, replacing_folder, sense_home, write_atomically
from sense_runtime.pack.embedder import EmbedderIdentity


def model_folder(digest: str) -> Path:
    return sense_home() / "models" / digest


def stored_model_id(identity: EmbedderIdentity) -> str | None:
    """The hash under which an embedder's files are kept, or None if it runs without any."""
    return str(identity.details.get("files")) if identity.provider == "sentence-transformers" else None


def hash_model(files: Mapping[str, Path]) -> str:
    return hash_value({name: hash_file(path) for name, path in files.items()})


def stored_hash(digest: str) -> str | None:
    """What the files kept under `digest` hash to now, or None if there are none."""
    files = files_under(model_folder(digest))
    return hash_model(files) if files else None


def store(files: Mapping[str, Path]) -> str:
    """Keep a copy of a model's files, and return their hash."""
    from filelock import FileLock

    digest = hash_model(files)
    folder = model_folder(digest)
    make_folder(folder.parent)
    with FileLock(folder.parent / ".lock"):
        if stored_hash(digest) != digest:
            with replacing_folder(folder) as partial:
                for name, path in files.items():
                    (partial / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, partial / name)
    return digest


def cached_graph(name: str, write: Callable[[], bytes]) -> bytes:
    """The ONNX graph that `write` makes of a stored model. It is written again if it or this package has changed."""
    file = sense_home() / "cache" / "graphs" / name
    code = hash_files(sorted(Path(__file__).parent.glob("*.py")))

    def checksum(graph: bytes) -> bytes:
        return f"{code}{hashlib.sha256(graph).hexdigest()}".encode()

    with suppress(OSError), file.open("rb") as stream:
        expected, graph = stream.read(len(checksum(b""))), stream.read()
        if checksum(graph) == expected:
            return graph
    graph = write()
    with suppress(OSError):  # A replica's home may be read-only.
        if os.access(sense_home(), os.W_OK):
            write_atomically(file, checksum(graph) + graph)
    return graph


def read_pin(*key: str) -> str | None:
    """What a model's name first resolved to. The pin keeps the name meaning one model, and later builds offline."""
    file = _name_file(key)
    return file.read_text(encoding="utf-8") if file.is_file() else None


def write_pin(value: str, *key: str) -> None:
    write_atomically(_name_file(key), value)


def _name_file(key: tuple[str, ...]) -> Path:
    return sense_home() / "models" / "names" / hash_value(key)[:24]

"""Detects that a live source may have changed from its files' sizes and times, without reading them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sense_pipelines.sources.definitions.files import IMPORTS, imported_files
from sense_pipelines.sources.fetch import live
from sense_pipelines.sources.fetch.buckets import Bucket
from sense_pipelines.sources.fetch.selection import FileSelection
from sense_pipelines.sources.loading import reader_for
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.pack.loading import PackFile, bucket_address
from sense_runtime.pack.model import Pack

_DIGITS = 16


def watched_sources(pack: Pack) -> list[str]:
    """The sources with a `path`, and the imports as one more. A pinned source cannot change, and a server must be
    read to tell.
    """
    local = [name for name, spec in pack.sources.items() if spec.path is not None]
    return local + ([IMPORTS] if pack.semantics.imports else [])


def source_stamp(name: str, pack_file: PackFile) -> str:
    """A stamp that changes with the source's files. An error has a stamp too, so that a build starts and reports it."""
    try:
        if name == IMPORTS:
            return file_stamp(imported_files(pack_file))
        if address := bucket_address(spec := pack_file.pack.sources[name]):
            objects = Bucket(address).list(FileSelection(name, spec, reader_for(spec), LoadReport()))
            return hash_value([(one.path, one.size, one.mtime_ns) for one in objects.values()])[:_DIGITS]
        return file_stamp(_files(name, pack_file))
    except (SenseError, OSError) as error:
        return hash_value(str(error))[:_DIGITS]


def file_stamp(files: Iterable[str | Path]) -> str:
    stats: list[tuple[str | int, ...]] = []
    for file in map(str, files):
        with suppress(OSError):
            stat = os.stat(file)  # noqa: PTH116 (a `Path` costs more than the call)
            if not file.endswith(live.WAL_SUFFIXES):
                # The change time shows an edit even where the modification time was put back.
                stats.append((file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
            elif stat.st_size:  # A mere reader makes an empty log, and sets the owner of a full one.
                stats.append((file, stat.st_size, stat.st_mtime_ns))
    return hash_value(stats)[:_DIGITS]


def _files(name: str, pack_file: PackFile) -> list[str | Path]:
    spec = pack_file.pack.sources[name]
    reader = reader_for(spec)
    path = live.source_path(name, pack_file)
    files = [str(path)]
    if not path.is_file():
        selection = FileSelection(name, spec, reader, LoadReport())
        files = list(live.list_paths(path, selection, live.own_files(pack_file)).values())
    logs = [log for file in files for log in live.log_files(file)] if reader.copy else []
    return [*files, *logs]

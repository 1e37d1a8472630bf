"""Turns a file, a folder, an archive or a prefix of a bucket into sources."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.progress import Progress
from sense_pipelines.scaffold.definitions import add_definitions
from sense_pipelines.scaffold.draft import Draft
from sense_pipelines.scaffold.grouping import DATABASES, FoundFiles, add_sources
from sense_pipelines.scaffold.patterns import outermost
from sense_pipelines.scaffold.source_types import FileKind, detect_kind, detect_kinds, suffixes_of
from sense_pipelines.sources.definitions.files import holds_definitions
from sense_pipelines.sources.fetch import archives, cache
from sense_pipelines.sources.fetch.buckets import Bucket
from sense_pipelines.sources.fetch.live import list_files
from sense_pipelines.sources.fetch.selection import FileSelection
from sense_pipelines.sources.fetch.snapshot import fetch_objects
from sense_pipelines.sources.files.json.containers import are_similar
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.sources.names import name_list
from sense_pipelines.sources.signatures import is_duckdb
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import PACK_FILE
from sense_runtime.pack.sources import Source

_DATA = ("tables", "triples", *DATABASES)
_ARCHIVES = frozenset({".zip", ".tar", ".tgz"})
_NAMED_FILES = 5
_SECRET = re.compile(r"passw|secret|token|api_?key|private_?key")
_SUPPORTED = "Sense reads documents, tables, RDF, SQLite and DuckDB files, and databases' URLs."


def add_path(draft: Draft, path: Path) -> None:
    if path.is_dir():
        _add_folder(draft, path)
    elif not path.is_file():
        raise SenseError(
            f"There is no file or folder {path}. A database's URL starts as postgresql:// or mysql:// does."
        )
    elif holds_definitions(path):
        draft.add_import(path)
    elif kind := detect_kind(path.name, path):
        if kind.problem:
            raise SenseError(kind.problem)
        draft.add_files(path.stem, kind.type, path, fields=kind.fields)
        if kind.type == "records" and kind.prose and kind.prose.has_other_lists:
            draft.add_files("tables", "tables", path)
    elif archives.is_archive(path.name, path):
        _add_archive(draft, path)
    else:
        raise SenseError(f"{path} is not of a type that can be read. {_SUPPORTED}")


def add_bucket(draft: Draft, address: str, progress: Progress) -> None:
    """Every object that some source could read is fetched, since its content tells its kind. A build reuses them."""
    bucket, before = Bucket(address), set(draft.sources)
    selection, root = _selection("documents", everything=True), Path(bucket.address)
    with cache_read_lock():
        hashes = fetch_objects(root.name, bucket, selection, progress)
        _add_files(draft, root, {name: cache.cached_path(sha) for name, sha in hashes.items()}, (), (), True)
    for name in draft.sources.keys() - before:
        draft.sources[name]["path"] = address


def _add_folder(draft: Draft, folder: Path) -> None:
    own = {draft.folder / PACK_FILE, draft.folder / GOLD_FILE}
    definitions = add_definitions(draft, folder, own)
    projects = sorted(path for path in definitions if path.is_dir())
    for project in projects:
        _add_warehouse(draft, project)
    if folder not in projects:
        excluded = [path.relative_to(folder).as_posix() for path in projects]
        _add_data(draft, folder, own | definitions, excluded, is_required=not definitions)


def _add_warehouse(draft: Draft, project: Path) -> None:
    """Add a dbt project's DuckDB databases as sources. None of its other files is data."""
    kept, every = (_files_for(project, "duckdb", set(), obeys_gitignore=obeys) for obeys in (True, False))
    for name, path in sorted(every.items()):
        if name not in kept:
            draft.notes.append(f"Left out {path}: git ignores it. Name it to have it read.")
        elif is_duckdb(path):
            draft.add_files(path.stem, "duckdb", path)


def _add_data(draft: Draft, folder: Path, own: set[Path], projects: list[str], is_required: bool) -> None:
    files = {name: path for kind in ("documents", *_DATA) for name, path in _files_for(folder, kind, own).items()}
    every = {name for kind in _DATA for name in _files_for(folder, kind, own, obeys_gitignore=False)}
    ignored = list(outermost(every - files.keys(), files))
    draft.notes += [f"Left out {folder / name}: git ignores it. Name it to have it read." for name in ignored]
    others = list_files(folder, _selection("documents", everything=True, report=(report := LoadReport())), own)
    # Beside other data, an archive is more likely a copy of it.
    packed = [] if files else [path for path in others.values() if _ARCHIVES.intersection(path.suffixes)]
    for archive in packed:
        _add_archive(draft, archive)
    endings = {PurePosixPath(one.file).suffix for one in report.skipped if one.reason.endswith(" files")}
    if unread := sorted(endings - {""} - (set() if files else _ARCHIVES)):
        draft.notes.append(f"Left out the files in {folder} that end in {name_list(unread, _NAMED_FILES)}.")
    _add_files(draft, folder, files, ignored, projects, is_required and not packed)


def _add_archive(draft: Draft, archive: Path) -> None:
    with cache_read_lock():
        hashes = archives.unpack(archive.name, archive, _selection("documents", everything=True))
        _add_files(draft, archive, {name: cache.cached_path(sha) for name, sha in hashes.items()}, (), (), True)


def _add_files(
    draft: Draft,
    root: Path,
    files: Mapping[str, Path],
    ignored: Sequence[str],
    projects: Sequence[str],
    is_required: bool,
) -> None:
    kinds = detect_kinds(files)
    settings = _settings_files(kinds)
    draft.notes += [
        f"Left out {root / name}: it looks like settings, not rows. Name it to have it read." for name in settings
    ]
    problems = [kind.problem for kind in kinds.values() if kind.problem]
    draft.notes += [f"Left out a file that does not load. {problem}" for problem in problems]
    loaded = {name: kind for name, kind in kinds.items() if name not in settings and not kind.problem}
    if not loaded and problems:
        raise SenseError(problems[0])
    if not loaded and is_required:
        message = f"{root} holds no file that can be read, hidden and git-ignored ones aside. {_SUPPORTED}"
        raise SenseError(" ".join([message, *draft.notes]))
    if loaded and all(name.lower().endswith(".sql") for name in loaded):
        draft.notes.append("A SQL script is read as text. To query its tables, run it and name the database.")
    add_sources(draft, FoundFiles(root, loaded, list(kinds), ignored, projects))


def _selection(kind: str, *, everything: bool = False, report: LoadReport | None = None) -> FileSelection:
    """What a source of this type takes or, with `everything`, what any type does, and archives."""
    spec = Source(type=kind, path=".")
    reader = reader_for(spec)
    if everything:
        reader = replace(reader, suffixes=_ARCHIVES.union(*map(suffixes_of, ("documents", *_DATA))))
    return FileSelection(kind, spec, reader, report or LoadReport())


def _files_for(folder: Path, kind: str, left_out: set[Path], *, obeys_gitignore: bool = True) -> dict[str, Path]:
    """The files that a source of this type would take."""
    selection = _selection(kind)
    # Nobody has asked for any of this folder's data yet, so every rule of git's counts.
    selection.obeys_gitignore, selection.data_suffixes = obeys_gitignore, frozenset()
    return list_files(folder, selection, left_out)


def _settings_files(kinds: dict[str, FileKind]) -> list[str]:
    """The JSON files that look like settings: one flat object that holds a secret, or is unlike its neighbours."""
    shapes = {name: (PurePosixPath(name).parent, kind.flat_keys) for name, kind in kinds.items() if kind.flat_keys}
    uses = Counter(shapes.values())

    def is_data(folder: PurePosixPath, keys: frozenset[str]) -> bool:
        alike = sum(count for (place, other), count in uses.items() if place == folder and are_similar(keys, other))
        return alike > 1 and not any(map(_SECRET.search, keys))

    data = {shape for shape in uses if is_data(*shape)}
    return [name for name, shape in shapes.items() if shape not in data]

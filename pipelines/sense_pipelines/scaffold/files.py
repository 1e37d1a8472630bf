"""Turns a file or a folder into sources."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from sense_pipelines.scaffold.definitions import add_definitions
from sense_pipelines.scaffold.draft import Draft, file_pattern
from sense_pipelines.scaffold.source_types import FileKind, detect_kind
from sense_pipelines.sources.definitions.files import holds_definitions
from sense_pipelines.sources.fetch.live import list_files
from sense_pipelines.sources.fetch.selection import FileSelection
from sense_pipelines.sources.files.json.record_files import are_similar
from sense_pipelines.sources.loading import reader_for
from sense_pipelines.sources.signatures import is_duckdb
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import PACK_FILE
from sense_runtime.pack.sources import Source

_DATABASES = ("sqlite", "duckdb")
_DATA = ("tables", *_DATABASES)
_SECRET = re.compile(r"passw|secret|token|api_?key|private_?key")
_SUPPORTED = "Sense reads documents, tables, SQLite and DuckDB files, and PostgreSQL URLs."


def add_path(draft: Draft, path: Path) -> None:
    if path.is_dir():
        _add_folder(draft, path)
    elif not path.is_file():
        raise SenseError(f"There is no file or folder {path}. A database's URL starts with postgresql://.")
    elif holds_definitions(path):
        draft.add_import(path)
    elif kind := detect_kind(path):
        if kind.problem:
            raise SenseError(kind.problem)
        draft.add_files(path.stem, kind.type, path, fields=kind.fields)
    else:
        raise SenseError(f"{path} is not of a type that can be read. {_SUPPORTED} Unpack an archive first.")


def _add_folder(draft: Draft, folder: Path) -> None:
    own = {draft.folder / PACK_FILE, draft.folder / GOLD_FILE}
    definitions = add_definitions(draft, folder, own)
    projects = sorted(path for path in definitions if path.is_dir())
    for project in projects:
        _add_warehouse(draft, project)
    if folder not in projects:
        excluded = [file_pattern(path.relative_to(folder).as_posix()) for path in projects]
        _add_data(draft, folder, own | definitions, excluded, is_required=not definitions)


def _add_warehouse(draft: Draft, project: Path) -> None:
    """Add a dbt project's DuckDB databases as sources. None of its other files is data."""
    kept, every = (_files_for(project, "duckdb", set(), obeys_gitignore=obeys) for obeys in (True, False))
    for name, path in sorted(every.items()):
        if name not in kept:
            draft.notes.append(f"Left out {path}: git ignores it. Name it to have it read.")
        elif is_duckdb(path):
            draft.add_files(path.stem, "duckdb", path)


def _add_data(draft: Draft, folder: Path, own: set[Path], excluded: list[str], is_required: bool) -> None:
    files = {name: path for kind in ("documents", *_DATA) for name, path in _files_for(folder, kind, own).items()}
    every = {name for kind in _DATA for name in _files_for(folder, kind, own, obeys_gitignore=False)}
    ignored = _outermost(every - files.keys(), files)
    draft.notes += [f"Left out {folder / name}: git ignores it. Name it to have it read." for name in ignored]
    kinds = {name: kind for name, path in sorted(files.items()) if (kind := detect_kind(path))}
    settings = _settings_files(kinds)
    draft.notes += [
        f"Left out {files[name]}: it looks like settings, not rows. Name it to have it read." for name in settings
    ]
    problems = [kind.problem for kind in kinds.values() if kind.problem]
    draft.notes += [f"Left out a file that does not load. {problem}" for problem in problems]
    by_type: dict[str, list[str]] = defaultdict(list)
    for name, kind in kinds.items():
        if name not in settings and not kind.problem:
            by_type[kind.type].append(name)
    if not by_type and problems:
        raise SenseError(problems[0])
    if not by_type and is_required:
        raise SenseError(f"{folder} holds no file that can be read, hidden and git-ignored ones aside. {_SUPPORTED}")

    def source_name(kind: str) -> str:
        return folder.name if len(by_type) == 1 else kind

    if "documents" in by_type:
        others = _suffix_patterns([name for name, kind in kinds.items() if kind.type != "documents"])
        draft.add_files(source_name("documents"), "documents", folder, exclude=[*others, *excluded])
    if tables := by_type.get("tables"):
        include = _suffix_patterns(tables)
        others = [file_pattern(name) for name in kinds.keys() - set(tables) if _suffix_patterns([name])[0] in include]
        exclude = [*sorted(others), *map(file_pattern, ignored), *excluded]
        draft.add_files(source_name("tables"), "tables", folder, include=include, exclude=exclude)
    for kind_name in ("records", "triples", *_DATABASES):
        for name in by_type.get(kind_name, []):
            draft.add_files(files[name].stem, kind_name, files[name], fields=kinds[name].fields)


def _files_for(folder: Path, kind: str, left_out: set[Path], *, obeys_gitignore: bool = True) -> dict[str, Path]:
    """The files that a source of this type would take."""
    spec = Source(type=kind, path=".")
    selection = FileSelection(kind, spec, reader_for(spec), LoadReport())
    # Nobody has asked for any of this folder's data yet, so every rule of git's counts.
    selection.obeys_gitignore, selection.data_suffixes = obeys_gitignore, frozenset()
    return list_files(folder, selection, left_out)


def _outermost(names: Iterable[str], kept: Iterable[str]) -> list[str]:
    """For each file, the highest folder above it that holds nothing kept, or else the file."""
    used = {PurePosixPath(), *(folder for name in kept for folder in PurePosixPath(name).parents)}
    ways = ([*reversed(path.parents), path] for path in map(PurePosixPath, names))
    return sorted({str(next(step for step in way if step not in used)) for way in ways})


def _settings_files(kinds: dict[str, FileKind]) -> list[str]:
    """The JSON files that look like settings: one flat object that holds a secret, or is unlike its neighbours."""
    shapes = {name: (PurePosixPath(name).parent, kind.flat_keys) for name, kind in kinds.items() if kind.flat_keys}
    uses = Counter(shapes.values())

    def is_data(folder: PurePosixPath, keys: frozenset[str]) -> bool:
        alike = sum(count for (place, other), count in uses.items() if place == folder and are_similar(keys, other))
        return alike > 1 and not any(map(_SECRET.search, keys))

    data = {shape for shape in uses if is_data(*shape)}
    return [name for name, shape in shapes.items() if shape not in data]


def _suffix_patterns(names: list[str]) -> list[str]:
    return sorted({f"*{PurePosixPath(name).suffix.lower()}" for name in names})

"""Turns a file or a folder into sources."""

from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from sense_pipelines.fetch.live import list_files
from sense_pipelines.fetch.selection import Selection
from sense_pipelines.sources.registry import reader_for
from sense_pipelines.starter.draft import Draft, file_pattern
from sense_pipelines.starter.kinds import Kind, kind_of
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import PACK_FILE
from sense_runtime.pack.sources import Source

_DATABASES = ("sqlite", "duckdb")
_READS = "Sense reads documents, tables, SQLite and DuckDB files, and PostgreSQL URLs."


def add_path(draft: Draft, path: Path) -> None:
    if path.is_dir():
        _add_folder(draft, path)
    elif not path.is_file():
        raise SenseError(f"There is no file or folder {path}. A database's URL starts with postgresql://.")
    elif kind := kind_of(path):
        draft.add_files(path.stem, kind.type, path, fields=kind.fields)
    else:
        raise SenseError(f"{path} is not of a type that can be read. {_READS} Unpack an archive first.")


def _add_folder(draft: Draft, folder: Path) -> None:
    own = {draft.folder / PACK_FILE, draft.folder / GOLD_FILE}
    files = _listed(folder, "documents", own)
    for listed_as in ("tables", *_DATABASES):
        files |= _listed(folder, listed_as, own)
    kinds = {name: kind for name, path in sorted(files.items()) if (kind := kind_of(path))}
    settings = _settings_files(kinds)
    draft.notes += [f"Left out {files[name]}: it holds one object, as settings do, not rows." for name in settings]
    by_type: dict[str, list[str]] = defaultdict(list)
    for name, kind in kinds.items():
        if name not in settings:
            by_type[kind.type].append(name)
    if not by_type:
        raise SenseError(f"{folder} holds no file that can be read, hidden and git-ignored ones aside. {_READS}")

    def source_name(kind: str) -> str:
        return folder.name if len(by_type) == 1 else kind

    if "documents" in by_type:
        others = _endings([name for name, kind in kinds.items() if kind.type != "documents"])
        draft.add_files(source_name("documents"), "documents", folder, exclude=others)
    if tables := by_type.get("tables"):
        include = _endings(tables)
        others = [file_pattern(name) for name in kinds.keys() - set(tables) if _endings([name])[0] in include]
        draft.add_files(source_name("tables"), "tables", folder, include=include, exclude=sorted(others))
    for kind_name in ("records", "triples", *_DATABASES):
        for name in by_type.get(kind_name, []):
            draft.add_files(files[name].stem, kind_name, files[name], fields=kinds[name].fields)


def _listed(folder: Path, kind: str, left_out: set[Path]) -> dict[str, Path]:
    """The files that a source of this type would take."""
    spec = Source(type=kind, path=".")
    return list_files(folder, Selection(kind, spec, reader_for(spec), LoadReport()), left_out)


def _settings_files(kinds: dict[str, Kind]) -> list[str]:
    """A file of one object is data only if another in its folder has the same keys."""
    shapes = {name: (PurePosixPath(name).parent, kind.lone_object) for name, kind in kinds.items() if kind.lone_object}
    uses = Counter(shapes.values())
    return [name for name, shape in shapes.items() if uses[shape] == 1]


def _endings(names: list[str]) -> list[str]:
    return sorted({f"*{PurePosixPath(name).suffix.lower()}" for name in names})

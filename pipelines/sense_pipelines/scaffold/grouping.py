"""Groups the files of a folder or an archive into a few sources, one for each kind of data."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sense_pipelines.scaffold.draft import Draft
from sense_pipelines.scaffold.patterns import choosing, file_pattern, suffix_patterns
from sense_pipelines.scaffold.source_types import FileKind

DATABASES = ("sqlite", "duckdb")
# Up to here each database is a source, and its tables keep their own names.
_MAX_DATABASE_SOURCES = 10


@dataclass(frozen=True)
class FoundFiles:
    root: Path
    """A folder or an archive."""
    kinds: Mapping[str, FileKind]
    """The files to load, by their paths in it."""
    every: Sequence[str]
    """Those, and the other files that a source might take."""
    excluded: Sequence[str] = ()
    """The paths of the files and folders that every source of tables must leave out."""
    projects: Sequence[str] = ()
    """The paths of dbt projects, which every source must leave out."""


def add_sources(draft: Draft, found: FoundFiles) -> None:
    groups = _groups(found.kinds)
    for (kind, _), names in groups:
        only = found.root.name.partition(".")[0] if found.root.is_file() else found.root.name
        if kind == "documents":
            others = suffix_patterns(set(found.every) - set(names))
            exclude = [*others, *map(file_pattern, found.projects)]
            draft.add_files(only if len(groups) == 1 else kind, kind, found.root, exclude=exclude)
        elif kind == "tables":
            _add_files(draft, found, only if len(groups) == 1 else kind, kind, names, "")
        elif len(names) == 1 and found.root.is_dir():
            path = found.root / names[0]
            draft.add_files(path.stem, kind, path, fields=found.kinds[names[0]].fields)
        else:
            folder = posixpath.commonpath([posixpath.dirname(name) for name in names])
            stem = PurePosixPath(names[0]).stem if len(names) == 1 else posixpath.basename(folder)
            wanted = stem or (only if len(groups) == 1 else kind)
            _add_files(draft, found, wanted, kind, names, folder if found.root.is_dir() else "")


def _groups(kinds: Mapping[str, FileKind]) -> list[tuple[tuple[str, str], list[str]]]:
    """The files of each source, after its type and what sets it apart from others of that type."""
    has_corpus = any(
        kind.type == "documents" or (kind.type == "records" and kind.prose and not kind.prose.answers_questions)
        for name, kind in kinds.items()
        if not PurePosixPath(name).stem.lower().startswith(("readme", "licen"))
    )
    is_many = sum(kind.type in DATABASES for kind in kinds.values()) > _MAX_DATABASE_SOURCES
    groups = defaultdict(list)
    for name, kind in kinds.items():
        prose = kind.prose if kind.type == "records" else None
        is_quoted = prose is not None and prose.answers_questions and has_corpus
        if prose and (is_quoted or prose.has_other_lists):
            groups["tables", ""].append(name)
        if not is_quoted:
            groups[kind.type, name if kind.type in DATABASES and not is_many else str(kind.fields or "")].append(name)
    order = ("documents", "tables", "records", "triples", *DATABASES)
    return sorted(groups.items(), key=lambda group: order.index(group[0][0]))


def _add_files(draft: Draft, found: FoundFiles, wanted: str, kind: str, names: Sequence[str], folder: str) -> None:
    def inside(paths: Sequence[str]) -> list[str]:
        return [posixpath.relpath(one, folder or ".") for one in paths if PurePosixPath(one).is_relative_to(folder)]

    patterns = choosing(inside(names), inside(found.every))
    patterns["exclude"] += map(file_pattern, inside([*found.excluded, *found.projects]))
    fields = found.kinds[names[0]].fields if kind == "records" else {}
    draft.add_files(wanted, kind, found.root / folder, **patterns, fields=fields)

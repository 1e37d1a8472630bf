"""The `Reader` interface of a source type, and the dataclasses that go into and come out of one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel

from sense_runtime.artifacts.catalog import ForeignKey
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.sources import Source


@dataclass(frozen=True)
class SourceFile:
    name: str
    """Its path within the source, with forward slashes."""
    sha256: str
    path: Path
    """The verified copy in the cache. It is shared, so open it read-only; its own name has no extension."""
    encoding: str | None = None
    """The source's `encoding`, or None if it is to be detected."""

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def size(self) -> int:
        return self.path.stat().st_size


class Part(BaseModel, frozen=True):
    """A file or a table of a source, which a reader need not read again while its version stays the same."""

    version: str
    report: LoadReport = LoadReport()
    """What reading it added."""
    matched: list[str] = []
    """The source's patterns that matched something in it."""


@dataclass(frozen=True)
class Fetched:
    """A source whose files are in the cache, ready to be read."""

    name: str
    spec: Source
    files: tuple[SourceFile, ...]
    include: tuple[str, ...] = ()
    """The source's patterns that name tables, columns, fields or relations. File patterns are already applied."""
    exclude: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """The `exclude` patterns that need not match anything."""
    folder: Path = Path()
    """For `export`: where a relative path in the source starts."""
    known_parts: Mapping[str, Part] | None = None
    """For `parts.as_part`: what the last build loaded, by version. None where the caller wants only tables."""

    @property
    def required(self) -> list[str]:
        """The patterns that must match something."""
        return [pattern for pattern in (*self.include, *self.exclude) if pattern not in self.optional]


@dataclass(frozen=True)
class SourceTable:
    name: str
    rows: pa.RecordBatchReader
    """Typed rows, read once."""
    rows_read: int
    """The source's own count of rows, against which the loaded rows are checked."""
    comment: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    column_comments: Mapping[str, str] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    """Other names by which a pack's patterns may call it, such as `schema.table`."""
    referenced: tuple[str, ...] = ()
    """Its columns that other tables' foreign keys refer to."""
    label: tuple[str, ...] = ()
    """The columns that name a row, where the source says so."""


@dataclass(frozen=True)
class Triple:
    subject: str
    relation: str
    object: str
    subject_type: str = ""
    object_type: str = ""
    subject_id: str = ""
    """Where a source has ids, they keep two things with one name apart."""
    object_id: str = ""


@dataclass(frozen=True)
class Synonyms:
    """Other names that a source of triples has for its node types and relations. It may yield these among them."""

    types: dict[str, set[str]] = field(default_factory=dict)
    relations: dict[str, set[str]] = field(default_factory=dict)


def deferred(function: str) -> Callable[..., Any]:
    """Stands for `module:function`, which it imports when it is called. Every build looks at its sources' readers."""
    return partial(_call, function)


def _call(function: str, *arguments: Any) -> Any:
    return resolve_name(function)(*arguments)


@dataclass(frozen=True)
class Reader:
    provides: Literal["tables", "documents", "triples"]
    suffixes: frozenset[str]
    """The extensions of the files that it reads from a folder. A file that the pack names itself may have any."""
    read: Callable[[Fetched, LoadReport], Iterable[Any]]
    """Yields a `SourceTable`, `Document` or `Triple` at a time, according to `provides`."""
    selects_inside_files: bool = False
    """Whether `include` and `exclude` can also select the tables, columns or fields inside a file.

    If so, a pattern with no slash and none of `suffixes`, such as `users.email`, is read as such a name.
    """
    copy: Callable[[Path, Path], None] | None = None
    """Takes a consistent copy of a live file, where copying its bytes would not."""
    export: Callable[[Fetched, Path, LoadReport, Callable[[int], None]], None] | None = None
    """For a source on a server: writes the files that `read` will get into a folder, and counts rows as they come.

    The same data must give the same bytes, or the pack is built anew each time.
    """
    read_tables: Callable[[Fetched, LoadReport], Iterable[SourceTable]] | None = None
    """For a source of triples whose nodes have properties: yields those as tables."""

    @property
    def kinds(self) -> tuple[str, ...]:
        """Every kind of data that it can give."""
        return (self.provides, "tables") if self.read_tables else (self.provides,)

"""Lists the tables that a source's files hold, and names them. A file may hold several, and several files one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.formats import Format, format_of, reading
from sense_pipelines.sources.files.json.normalization import Node, lay_out
from sense_pipelines.sources.files.json.parser import Record, read_objects
from sense_pipelines.sources.files.json.record_files import record_files
from sense_pipelines.sources.files.json.schema import survey
from sense_pipelines.sources.files.spreadsheets.workbook import open_workbook
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import distinct_names, unused_name
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit

# Such as Sheet1 or Tabelle2, which say nothing without their file's name.
_DEFAULT_SHEET = re.compile(r"[^\W\d]+ ?\d\d?|Sheet")
# A table takes as long to load as this many columns.
_COLUMNS_PER_TABLE = 10


@dataclass
class Part:
    """A file, or the files that are one table's records."""

    path: PurePosixPath
    file: SourceFile
    where: str
    size: int
    """Of all its files."""
    name: str = ""
    format: Format | None = None
    failure: SenseError | None = None
    """Why it cannot be read, which matters only if it is not excluded."""
    notes: list[str] = field(default_factory=list)
    sheets: dict[str, str] = field(default_factory=dict)
    """The name of each sheet's table."""
    nodes: dict[Node, str] = field(default_factory=dict)
    """The name of each table of nested JSON, the outermost first."""
    records: Callable[[], Iterable[Record]] = tuple


def list_parts(source: Fetched) -> list[Part]:
    groups = record_files(source)
    grouped = {file.name for group in groups for file in group.files}
    parts = [_part(source, file) for file in source.files if file.name not in grouped]
    for group in groups:
        where = f"{source.name}:{group.files[0].name} and {len(group.files) - 1:,} more"
        part = Part(group.path, group.files[0], where, sum(file.size for file in group.files), format="json")
        quota.begin(where, part.size)
        part.nodes, part.records = _nodes(group.records(part.notes), where), partial(group.records, [])
        parts.append(part)
    for part, name in zip(parts, _file_names([part.path for part in parts]), strict=True):
        part.name = name
    _name_inner_tables(parts)
    return parts


def _part(source: Fetched, file: SourceFile) -> Part:
    part = Part(PurePosixPath(file.name), file, f"{source.name}:{file.name}", file.size)
    quota.begin(part.where, part.size)
    try:
        with reading(part.where):
            part.format = format_of(file, part.where)
            if part.format == "workbook":
                with open_workbook(file, part.where) as workbook:
                    part.sheets = dict.fromkeys(workbook.sheets, "")
                    workbook.note_hidden(part.notes)
            elif part.format == "json":
                part.nodes = _nodes((record for _, record in read_objects(file, part.where, part.notes)), part.where)
                part.records = lambda: (record for _, record in read_objects(file, part.where, []))
    except SenseError as error:
        part.failure = error
    return part


def _nodes(records: Iterable[Record], where: str) -> dict[Node, str]:
    nodes = dict.fromkeys(lay_out(survey(records)).walk(), "")
    columns = sum(len(node.columns) for node in nodes) + _COLUMNS_PER_TABLE * (len(nodes) - 1)
    Limit.TABLE_COLUMNS.check(columns, f"The number of columns and nested tables in {where}")
    return nodes


def _file_names(paths: Sequence[PurePosixPath]) -> list[str]:
    """Each file's stem. Where stems clash, the folders go in front; where those do too, the ending goes behind."""
    names = [path.stem for path in paths]
    for with_ending in (False, True):
        counts = Counter(name.lower() for name in names)
        names = [
            "_".join([*path.parent.parts, path.stem, *([path.suffix[1:]] if with_ending else [])])
            if counts[name.lower()] > 1
            else name
            for name, path in zip(names, paths, strict=True)
        ]
    return distinct_names(names)


def _name_inner_tables(parts: Sequence[Part]) -> None:
    """A sheet or a list has its own name while no other table wants it. Otherwise its parent's goes in front."""
    outer = [part.name for part in parts if len(part.sheets) < 2 and not _is_only_lists(part)]
    inner = [sheet for part in parts if len(part.sheets) > 1 for sheet in part.sheets]
    inner += [node.path[-1] for part in parts for node in part.nodes if node.parent]
    wanted = Counter(" ".join(name.lower().split()) for name in [*outer, *inner])
    taken = {name.lower() for name in outer}

    def claim(short: str, long: str) -> str:
        first = short if short.strip() and wanted[" ".join(short.lower().split())] == 1 else long
        name = unused_name(distinct_names([first])[0], taken)
        taken.add(name.lower())
        return name

    for part in parts:
        for sheet in part.sheets:
            short = "" if _DEFAULT_SHEET.fullmatch(sheet) else sheet
            part.sheets[sheet] = claim(short, f"{part.name}_{sheet}") if len(part.sheets) > 1 else part.name
        for node in part.nodes:
            long = "_".join([part.nodes[node.parent], *node.path]) if node.parent else ""
            part.nodes[node] = claim(node.path[-1], long) if node.parent else part.name


def _is_only_lists(part: Part) -> bool:
    return len(part.nodes) > 1 and not next(iter(part.nodes)).columns

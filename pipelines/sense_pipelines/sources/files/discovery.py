"""Lists the tables that a source's files hold, and names them. A file may hold several, and several files one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.formats import Format, format_of, read_errors
from sense_pipelines.sources.files.json.normalization import Node, normalize
from sense_pipelines.sources.files.json.parser import Record, read_objects
from sense_pipelines.sources.files.json.record_files import record_files
from sense_pipelines.sources.files.json.schema import infer_schema
from sense_pipelines.sources.files.layout.tables import COLUMNS_PER_TABLE
from sense_pipelines.sources.files.spreadsheets.workbook import open_workbook
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import distinct_names, unused_name
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit

# Such as Sheet1 or Tabelle2, which say nothing without their file's name.
_DEFAULT_SHEET = re.compile(r"[^\W\d]+ ?\d\d?|Sheet")


@dataclass
class TableFile:
    """A file, or the files that are one table's records."""

    path: PurePosixPath
    file: SourceFile
    where: str
    size: int
    """The total size of its files."""
    members: Sequence[SourceFile] = ()
    """All its files, where it has several."""
    name: str = ""
    format: Format | None = None
    failure: SenseError | None = None
    """Why it cannot be read, which matters only if it is not excluded."""
    notes: list[str] = field(default_factory=list)
    sheets: dict[str, str] = field(default_factory=dict)
    """The name of each sheet's table."""
    nodes: dict[Node, str] = field(default_factory=dict)
    """The name of each table of nested JSON, the outermost first."""
    records: Callable[[list[str]], Iterable[Record]] = lambda notes: ()


def discover_tables(source: Fetched) -> list[TableFile]:
    groups = record_files(source)
    grouped = {file.name for group in groups for file in group.files}
    entries = [_inspect(source, file) for file in source.files if file.name not in grouped]
    for group in groups:
        where = f"{source.name}:{group.files[0].name} and {len(group.files) - 1:,} more"
        entry = TableFile(group.path, group.files[0], where, sum(file.size for file in group.files), format="json")
        quota.begin(where, entry.size)
        entry.records, entry.members = group.records, group.files
        _add_nodes(entry)
        entries.append(entry)
    for entry, name in zip(entries, _file_names([entry.path for entry in entries]), strict=True):
        entry.name = name
    _name_inner_tables(entries)
    return entries


def _inspect(source: Fetched, file: SourceFile) -> TableFile:
    entry = TableFile(PurePosixPath(file.name), file, f"{source.name}:{file.name}", file.size)
    quota.begin(entry.where, entry.size)
    try:
        with read_errors(entry.where):
            entry.format = format_of(file, entry.where)
            if entry.format == "workbook":
                with open_workbook(file, entry.where) as workbook:
                    entry.sheets = dict.fromkeys(workbook.sheets, "")
                    workbook.note_hidden(entry.notes)
            elif entry.format == "json":
                entry.records = lambda notes: (record for _, record in read_objects(file, entry.where, notes))
                _add_nodes(entry)
    except SenseError as error:
        entry.failure = error
    return entry


def _add_nodes(entry: TableFile) -> None:
    nodes = dict.fromkeys(normalize(infer_schema(entry.records(entry.notes))).walk(), "")
    columns = sum(len(node.columns) for node in nodes) + COLUMNS_PER_TABLE * (len(nodes) - 1)
    Limit.TABLE_COLUMNS.check(columns, f"The number of columns and nested tables in {entry.where}")
    entry.nodes = nodes


def _file_names(paths: Sequence[PurePosixPath]) -> list[str]:
    """Each file's stem. Where stems clash, the folders go in front; where those do too, the extension goes behind."""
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


def _name_inner_tables(entries: Sequence[TableFile]) -> None:
    """Name the tables of sheets and nested lists. A name that another table wants gets its parent's in front."""
    outer = [entry.name for entry in entries if len(entry.sheets) < 2 and not _is_only_lists(entry)]
    inner = [sheet for entry in entries if len(entry.sheets) > 1 for sheet in entry.sheets]
    inner += [node.path[-1] for entry in entries for node in entry.nodes if node.parent]
    wanted = Counter(" ".join(name.lower().split()) for name in [*outer, *inner])
    taken = {name.lower() for name in outer}

    def claim(short: str, long: str) -> str:
        first = short if short.strip() and wanted[" ".join(short.lower().split())] == 1 else long
        name = unused_name(distinct_names([first])[0], taken)
        taken.add(name.lower())
        return name

    for entry in entries:
        for sheet in entry.sheets:
            short = "" if _DEFAULT_SHEET.fullmatch(sheet) else sheet
            entry.sheets[sheet] = claim(short, f"{entry.name}_{sheet}") if len(entry.sheets) > 1 else entry.name
        for node in entry.nodes:
            long = "_".join([entry.nodes[node.parent], *node.path]) if node.parent else ""
            entry.nodes[node] = claim(node.path[-1], long) if node.parent else entry.name


def _is_only_lists(entry: TableFile) -> bool:
    return len(entry.nodes) > 1 and not next(iter(entry.nodes)).columns

"""Finds the JSON files that each hold one record of the same table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.files.json.containers import are_similar
from sense_pipelines.sources.files.json.parser import Record, is_identifier, single_record
from sense_pipelines.sources.isolation import quota
from sense_pipelines.sources.names import distinct_names
from sense_runtime.errors import SenseError

_FILE_COLUMN = "file"


@dataclass(frozen=True)
class RecordFiles:
    source: str
    path: PurePosixPath
    """What a single file with these records would be called."""
    files: Sequence[SourceFile]
    file_column: str | None
    """Where records have no identifier, only the file's name may say which is which."""

    def records(self, notes: list[str]) -> Iterator[Record]:
        for file in self.files:
            record = single_record(file, f"{self.source}:{file.name}", notes) or {}
            yield record | {self.file_column: PurePosixPath(file.name).stem} if self.file_column else record


def record_files(source: Fetched) -> list[RecordFiles]:
    folders = defaultdict(list)
    for file in source.files:
        folders[PurePosixPath(file.name).parent].append(file)
    found = []
    for folder, files in folders.items():
        candidates = [file for file in files if file.suffix == ".json"]
        groups = [group for group in _group_by_fields(source.name, candidates) if len(group[1]) > 1]
        is_alone = len(groups) == 1 and (bool(folder.name) or len(groups[0][1]) == len(candidates) == len(files))
        for fields, members in groups:
            prefix = _common_prefix(members)
            name = folder.name or source.name
            path = folder.parent / f"{name}.json" if is_alone or not prefix else folder / f"{prefix}.json"
            has_id = any(is_identifier(key) and count == len(members) for key, count in fields.items())
            column = None if has_id else distinct_names([*fields, _FILE_COLUMN])[-1]
            found.append(RecordFiles(source.name, path, members, column))
    return found


def _common_prefix(files: Sequence[SourceFile]) -> str:
    """`order_item` for order_item_1.json and order_item_2.json."""
    words = zip(*(re.findall(r"[^\W\d_]+", PurePosixPath(file.name).stem) for file in files), strict=False)
    return "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, words))


def _group_by_fields(source: str, files: Sequence[SourceFile]) -> list[tuple[Counter[str], list[SourceFile]]]:
    groups: list[tuple[Counter[str], list[SourceFile]]] = []
    for file in files if len(files) > 1 else ():
        record = None
        quota.begin(f"{source}:{file.name}", file.size)
        with suppress(SenseError):  # It is reported when the file is read on its own.
            record = single_record(file, f"{source}:{file.name}", [])
        if not record:
            continue
        alike = (one for one in groups if are_similar(one[0], record))
        if (group := next(alike, None)) is None:
            groups.append(group := (Counter(), []))
        group[0].update(record.keys())
        group[1].append(file)
    return groups

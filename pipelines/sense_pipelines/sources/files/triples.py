"""The `triples` source: an edge for each row of subject, relation and object."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cache, lru_cache
from typing import Any
from unicodedata import normalize

from sense_pipelines.sources.base import Fetched, Reader, SourceFile, Triple
from sense_pipelines.sources.credentials.allowlist import keeps_field
from sense_pipelines.sources.credentials.masking import FileMasker
from sense_pipelines.sources.files.formats import SUFFIXES
from sense_pipelines.sources.files.json.parser import as_text
from sense_pipelines.sources.files.record_stream import stream_records
from sense_pipelines.sources.names import NameSelection
from sense_runtime.artifacts.report import DroppedEdges, LoadReport, RecordLoad
from sense_runtime.errors import SenseError
from sense_runtime.text.words import spell_out

_COLUMNS = tuple(field.name for field in fields(Triple))
_REQUIRED = _COLUMNS[:3]
_EXAMPLES = 3
# In a column's name this marks a flag, but `HAS_PASSWORD` leads to the password.
_HAS = re.compile(r"^has[ _-]?", re.IGNORECASE)


def read_triples(source: Fetched, report: LoadReport) -> Iterator[Triple]:
    selection = NameSelection(source)
    keeps = cache(selection.keeps)
    dropped: Counter[str] = Counter()
    examples: dict[str, list[str]] = defaultdict(list)
    left_out: Counter[str] = Counter()
    relations: dict[str, str] = {}
    loaded = 0
    for file in source.files:
        masker = FileMasker(source, file.name)
        for place, triple in _read_file(source, file, report, left_out):
            if not keeps(triple.relation):
                left_out["an excluded relation"] += 1
                continue
            if not keeps_field(source, triple.relation) and masker.drops(_HAS.sub("", triple.relation), triple.object):
                left_out["a credential"] += 1
                continue
            if (clear := masker.value(triple.object, place, triple.relation)) != triple.object:
                triple = replace(triple, object=clear)
            if triple.subject and triple.relation and triple.object:
                loaded += 1
                first = relations.setdefault(normalize("NFKC", triple.relation).casefold(), triple.relation)
                yield triple if first == triple.relation else replace(triple, relation=first)
                continue
            dropped[triple.relation] += 1
            if dropped[triple.relation] <= _EXAMPLES:
                examples[triple.relation].append(
                    f"{triple.subject or '?'} -> {triple.object or '?'} ({file.name}, {place})"
                )
        masker.report_to(report)
    selection.check_all_matched()
    left_out["an empty part"] = dropped.total()
    report.records.append(RecordLoad(source=source.name, rows_loaded=loaded))
    report.leave_out(source.name, left_out)
    for relation, count in dropped.items():
        reason = "the subject or object is empty" if relation else "the relation is empty"
        report.dropped_edges.append(
            DroppedEdges(relation=relation or "unnamed", count=count, reason=reason, examples=examples[relation])
        )


def _read_file(
    source: Fetched, file: SourceFile, report: LoadReport, left_out: Counter[str]
) -> Iterator[tuple[str, Triple]]:
    seen: dict[str, None] = {}
    for place, record in stream_records(source, file, report.notes, _COLUMNS, left_out=left_out):
        seen.update(dict.fromkeys(record))
        values = {_column(name): value for name, value in record.items()}
        parts = {name: values.get(name) for name in _COLUMNS}
        objects = parts["object"] if isinstance(parts["object"], list) and parts["object"] else [parts["object"]]
        for one in objects:
            yield place, Triple(*map(_name, (parts | {"object": one}).values()))
    if not seen:
        report.skip(source.name, file.name, "it has no rows")
    elif missing := [name for name in _REQUIRED if name not in map(_column, seen)]:
        raise SenseError(
            f"{source.name}:{file.name} has no column '{missing[0]}'; its columns are {', '.join(seen)}. "
            "Give it a header that names subject, relation and object."
        )


def _name(value: Any) -> str:
    """A value as a node's name. No-break spaces become spaces, or two nodes could look alike."""
    return (as_text(value) or "").replace("\xa0", " ").strip()


@lru_cache(maxsize=1_024)
def _column(written: str) -> str:
    """`Subject Type` and `subjectType` are both `subject_type`."""
    return spell_out(written).replace(" ", "_")


READER = Reader("triples", SUFFIXES, read_triples, selects_inside_files=True)

"""The `records` source: a document for each record of a JSON, JSON Lines, CSV or Parquet file, or a sheet."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.sources.credentials.masking import FileMasker
from sense_pipelines.sources.files.json.parser import Record, as_text, json_safe
from sense_pipelines.sources.files.json.schema import items
from sense_pipelines.sources.files.record_stream import stream_records
from sense_pipelines.sources.names import NameSelection, find_name
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.artifacts.report import LoadReport, RecordLoad
from sense_runtime.chunking.document import Document
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.sources import RecordFields, RecordsSource
from sense_runtime.text.budget import counted

REPEATED_ID = "both have the id"
_LOCATIONS_SHOWN = 3


def read_records(source: Fetched, report: LoadReport) -> Iterator[Document]:
    fields = source.spec.fields if isinstance(source.spec, RecordsSource) else RecordFields()
    required = [name for name in (*fields.model_dump().values(), fields.text.partition(".")[0]) if name]
    selection = NameSelection(source)
    seen_fields: set[str] = set()
    locations: dict[str, str] = {}
    left_out: Counter[str] = Counter()

    @cache
    def keeps(name: str) -> bool:
        if kept := selection.keeps(name, always_included=find_name(name, required) is not None):
            seen_fields.add(name)
        return kept

    for file in source.files:
        number, empty, masker = 0, [], FileMasker(source, file.name)
        records = stream_records(source, file, report.notes, required, keeps, left_out)
        for number, (place, record) in enumerate(_with_nested(records, fields, keeps), 1):
            document = _masked(_document(record, fields, source.name, file, place, number), fields, masker)
            if not document.text.strip():
                empty.append(place)
                continue
            if document.id in locations:
                raise SenseError(
                    f"Source '{source.name}': {locations[document.id]} and {file.name}, {place} {REPEATED_ID} "
                    f"'{document.id}'. Make the ids unique, or name another field under 'fields'."
                )
            locations[document.id] = f"{file.name}, {place}"
            yield document
        masker.report_to(report)
        if not number:
            report.skip(source.name, file.name, "it has no records")
        if empty:
            left_out["without text"] += len(empty)
            report.notes.append(
                f"{source.name}:{file.name}: left out {counted(len(empty), 'record')} with no text "
                f"({', '.join(empty[:_LOCATIONS_SHOWN])}{', …' if len(empty) > _LOCATIONS_SHOWN else ''})."
            )
    report.records.append(RecordLoad(source=source.name, rows_loaded=len(locations)))
    report.leave_out(source.name, left_out)
    selection.check_all_matched()
    _check_fields_exist(source.name, fields, seen_fields)


def _with_nested(
    records: Iterable[tuple[str, Record]], fields: RecordFields, keeps: Callable[[str], bool]
) -> Iterator[tuple[str, Record]]:
    """Where the text field is a path such as `sections.body`, each object at that path is a record."""
    *path, leaf = fields.text.split(".")
    for place, record in records:
        if not path or find_name(fields.text, record):
            yield place, record
            continue
        for number, item in enumerate(list(_descend(record, path, fields.id)) or [{}], 1):
            named = {fields.text if name == leaf else name: value for name, value in item.items()}
            yield f"{place}, item {number}", {name: value for name, value in named.items() if keeps(name)}


def _descend(record: Record, path: Sequence[str], id_field: str) -> Iterator[Record]:
    """The objects at a path, each with the plain fields of those around it. An id around a list is `parent_id`."""
    if not path:
        yield record
        return
    inner = record.get(find_name(path[0], record) or "")
    shared_id = find_name(id_field, record) if isinstance(inner, list) else None
    plain = {name: value for name, value in record.items() if not isinstance(value, dict | list)}
    outer = {f"parent_{name}" if name == shared_id else name: value for name, value in plain.items()}
    for item in items(inner):
        if isinstance(item, dict):
            yield from _descend(outer | item, path[1:], id_field)


def _document(record: Record, fields: RecordFields, source: str, file: SourceFile, place: str, number: int) -> Document:
    names = {role: find_name(name, record) if name else None for role, name in fields}
    values = {role: record[name] for role, name in names.items() if name is not None}
    title, text = _text(values.get("title")).strip(), _text(values.get("text"))
    return Document(
        id=_text(values.get("id")).strip() or f"{file.name}#{number}",
        text=text if text.strip() else title,
        file=file.name,
        title=title,
        place=place,
        importance=_importance(values.get("importance"), f"{source}:{file.name}, {place}"),
        metadata=json_safe(
            {name: one for name, one in record.items() if name not in names.values() and one is not None}
        ),
    )


def _masked(document: Document, fields: RecordFields, masker: FileMasker) -> Document:
    return replace(
        document,
        text=masker.value(document.text, document.place, fields.text),
        title=masker.value(document.title, document.place, fields.title),
        metadata=masker.value(document.metadata, document.place),
    )


def _text(value: Any) -> str:
    is_paragraphs = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return (as_text("\n".join(value) if is_paragraphs else value) or "").replace("\0", "")


def _importance(value: Any, where: str) -> float:
    if (written := _text(value).strip()).lower() in word_list("nulls"):
        return Document.importance
    with suppress(ValueError):
        if 0 <= (importance := float(written.replace(",", "."))) <= 1:
            return importance
    raise SenseError(
        f"{where}: the importance '{written}' is not a number from 0 to 1. "
        """Correct it, or keep the field as metadata with "fields": {"importance": ""}."""
    )


def _check_fields_exist(source: str, fields: RecordFields, seen: set[str]) -> None:
    """Raise if no record has the text field, or another field that the pack names itself."""
    for role, name in fields:
        is_needed = role == "text" or (name and name != RecordFields.model_fields[role].default)
        if seen and is_needed and find_name(name, seen) is None:
            raise SenseError(
                f"Source '{source}': no record has the {role} field '{name}'. "
                f"Name the right one under 'fields'. {suggest(name, seen)}"
            )

"""Finds the records in a JSON file's one value, which may wrap them, key them, or hold several tables of them."""

from collections.abc import Collection
from statistics import fmean
from typing import Any

from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.words import well_formed

Record = dict[str, Any]

KEY = "key"
# Longer text than this is better searched by meaning than kept in a cell alone.
PROSE_CHARS = 120
# Two records are of one kind when more than this share of the shorter one's fields are in both.
_SHARED_FIELDS = 0.7
_MAX_DEPTH = 2


class DescribedRecords(list[Record]):
    """The records of a table that the file also describes."""

    comment = ""


def are_similar(fields: Collection[str], record: Collection[str]) -> bool:
    return sum(key in fields for key in record) > _SHARED_FIELDS * min(len(fields), len(record))


def unwrap(value: Any, where: str, notes: list[str], fields: Collection[str]) -> list[Any]:
    """An object with one of `fields` is a record. Several tables come back as one record with a list for each."""
    if isinstance(value, list):
        return value
    # An object with an id is a record that has a list, not a wrapper around one.
    if not isinstance(value, dict) or any(key.lower() in {"id", *fields} for key in value):
        return [value]
    if "text" in fields and is_keyed_text(value):
        return [{KEY: key, "text": text} for key, text in value.items()]
    if tables := _tables(value, where, notes):
        return [tables]
    if _is_keyed(value):
        return [{KEY: key} | record for key, record in value.items()]
    if (rows := _from_columns(value)) is not None:
        return rows
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    arrays = {key: item for key, item in lists.items() if item and _is_records(item)}
    if not arrays and len(lists) == len(value) == 1 and not any(lists.values()):
        return []
    if not arrays and (key := _wrapped_key(value)) and _is_keyed(value[key]):
        arrays = {key: _with_keys(value[key])}
    if len(arrays) != 1:
        return [value]
    [(key, records)] = arrays.items()
    if others := [well_formed(other) for other in value if other != key]:
        notes.append(f"{where}: read the records in '{well_formed(key)}', and left out {', '.join(others)}.")
    return records


def is_keyed_text(value: Record) -> bool:
    """Whether an object maps names to passages, as in `{"Oslo": "Oslo is…", "Bergen": "Bergen is…"}`."""
    if not value or any(not isinstance(one, str) or key.lower() in word_list("texts") for key, one in value.items()):
        return False
    return fmean(map(len, value.values())) >= PROSE_CHARS and all(" " in one or not one for one in value.values())


def _tables(value: Record, where: str, notes: list[str], depth: int = 0) -> Record | None:
    """If an object holds several tables, and they are not all plain lists, the object with a list for each."""
    inner = {key: one for key, one in value.items() if isinstance(one, dict)}
    is_page = isinstance(value.get("data", value.get("results")), list)  # Beside which an API puts its links.
    if not inner or is_page:
        return None
    found = {key: records for key, one in value.items() if (records := _records(one)) is not None}
    filled = [records for records in found.values() if records]
    if len(inner) == 1 and len(filled) < 2 and depth < _MAX_DEPTH:
        [(key, only)] = inner.items()
        return value | {key: tables} if (tables := _tables(only, where, notes, depth + 1)) else None
    # An object of a few objects is as likely a part of some settings.
    plain = (
        key
        for key in found
        if key not in inner or _wrapped_key(inner[key]) or _is_numbered(inner[key]) or _is_keyed(inner[key])
    )
    if len(filled) < 2 or len(list(plain)) < 2 or found.keys().isdisjoint(inner):
        return None
    is_numbered = all(map(_is_numbered, inner.values()))
    if _is_keyed(value) and not is_numbered and all(are_similar(filled[0][0], one[0]) for one in filled):
        return None
    if empty := [well_formed(key) for key, records in found.items() if not records]:
        notes.append(f"{where}: {', '.join(empty)} gave no table, for want of records.")
    return value | found


def _records(value: Any) -> list[Record] | None:
    """The records of one table among several, however it is written."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) and _is_records(value) else None
    if (rows := _from_columns(value)) is None and (key := _wrapped_key(value)) is not None:
        rows = _records(value[key])
    if rows is None:
        return _with_keys(value) if _is_records(list(value.values())) else None
    described = DescribedRecords(rows)
    texts = (one for key, one in value.items() if key.lower() in word_list("descriptions") and isinstance(one, str))
    described.comment = well_formed(" ".join(texts))
    return described


def _wrapped_key(value: Record) -> str | None:
    """The key under which a wrapper has its records, such as `data`."""
    keys = [key for key, one in value.items() if key.lower() in word_list("wrappers") and isinstance(one, list | dict)]
    return keys[0] if len(keys) == 1 else None


def _from_columns(value: Record) -> list[Record] | None:
    """Reads `{"columns": ["a", "b"], "data": [[1, 2]]}`."""
    names, rows = value.get("columns"), value.get(_wrapped_key(value) or "")
    if not (isinstance(names, list) and isinstance(rows, list) and all(isinstance(name, str) for name in names)):
        return None
    if len(set(names)) < len(names) or not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return None
    return [dict(zip(names, row, strict=True)) for row in rows]


def _with_keys(value: Record) -> list[Record]:
    """Each record with its key, unless the records repeat that in a field of their own."""
    first: Record = next(iter(value.values()), {})
    if any(all(str(record.get(name)) == key for key, record in value.items()) for name in first):
        return list(value.values())
    name = f"parent_{KEY}" if any(KEY in record for record in value.values()) else KEY
    return [{name: key} | record for key, record in value.items()]


def _is_numbered(value: Record) -> bool:
    return all(any(map(str.isdigit, key)) for key in value)


def _is_records(items: list[Any]) -> bool:
    return all(isinstance(one, dict) for one in items)


def _is_keyed(value: Any) -> bool:
    """Whether an object maps each record's key to the record, as in `{"a7": {"name": …}, "b2": {"name": …}}`."""
    records = list(value.values()) if isinstance(value, dict) else []
    if len(records) < 2 or not all(isinstance(one, dict) and KEY not in one for one in records):
        return False
    return all(2 * len(one.keys() & records[0].keys()) > len(records[0]) for one in records)

"""Reads the records of a JSON or JSON Lines file."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from typing import Any, Self

from sense_pipelines.sources.base import SourceFile
from sense_pipelines.sources.decoding import read_lines
from sense_pipelines.sources.files.json.containers import Record as Record
from sense_pipelines.sources.files.json.containers import unwrap
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.errors import SenseError
from sense_runtime.text.words import spell_out, well_formed

LINE_SUFFIXES = frozenset({".jsonl", ".ndjson"})

_SPACE = re.compile(r"[\s\x1a\ufeff]*")


class Number(float):
    """A JSON number with a fraction, which remembers digits that a float would lose."""

    written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number.written = written
        return number


_DECODER = json.JSONDecoder(parse_float=Number, parse_constant=lambda _: None, strict=False)


def read_objects(
    file: SourceFile, where: str, notes: list[str], fields: Iterable[str] = ()
) -> Iterator[tuple[str, Record]]:
    """Yields each record after its location. An object with one of `fields` is a record, whatever arrays it holds."""
    values = _values(_lines(file, where, notes), where)
    first, second = next(values, None), next(values, None)
    if first is None:
        return
    located: Iterable[tuple[str, Any]]
    if second is not None or (file.suffix in LINE_SUFFIXES and isinstance(first[1], dict)):
        located = ((f"line {line}", value) for line, value in chain([first], [second] if second else [], values))
    else:
        records = unwrap(first[1], where, notes, {field.lower() for field in fields})
        located = ((f"record {number}", value) for number, value in enumerate(records, 1))
    for place, value in located:
        if isinstance(value, dict):
            yield place, value
        elif value is not None:
            raise SenseError(f'{where}, {place}: a record must be an object, such as {{"name": "value"}}.')


def single_record(file: SourceFile, where: str, notes: list[str]) -> Record | None:
    """The file's only value, if that is an object and no mere wrapper around a list of records."""
    lines = _lines(file, where, notes)
    first = next((line for line in lines if line.strip()), "")
    if not first.lstrip().startswith("{"):
        return None
    values = [value for _, value in islice(_values(chain([first], lines), where), 2)]
    names = {*word_list("names"), *word_list("firstNames")}
    own = {key.lower() for key in values[0] if spell_out(key) in names or is_identifier(key)}
    records = unwrap(values[0], where, [], own)
    return values[0] if len(values) == len(records) == 1 and records[0] is values[0] else None


@lru_cache(maxsize=4_096)
def is_identifier(key: str) -> bool:
    return spell_out(key).rpartition(" ")[2] in word_list("identifiers")


def as_text(value: Any) -> str | None:
    """A scalar as it was written, and anything nested as JSON."""
    if value is None:
        return None
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, Number):
        return value.written
    if type(value) in (int, Decimal):
        return str(value)
    safe = json_safe(value)
    return safe if safe is None or isinstance(safe, str) else json.dumps(safe, ensure_ascii=False)


def json_safe(value: Any) -> Any:
    """`value` in the types that JSON has, with well-formed text."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {well_formed(str(key)): json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item) for item in value]
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if hasattr(value, "__float__"):
        return float(value) if math.isfinite(value) else None
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _lines(file: SourceFile, where: str, notes: list[str]) -> Iterator[str]:
    return read_lines(file.path, file.encoding, lambda message: notes.append(f"{where}: {message}."))


def _values(lines: Iterator[str], where: str) -> Iterator[tuple[int, Any]]:
    """Top-level values with their lines. They stream while each has a line to itself."""
    for number, line in enumerate(lines, 1):
        try:
            values = list(_parse(line, number))
        except (ValueError, RecursionError):
            break
        yield from values
    else:
        return
    try:
        yield from _parse(line + "".join(lines), number)
    except json.JSONDecodeError as error:
        raise SenseError(
            f"{where}, line {number + error.lineno - 1}, column {error.colno}: not valid JSON ({error.msg}). "
            "Correct it there, or at the end of the line before. JSON allows no comments and no trailing commas."
        ) from None
    except (ValueError, RecursionError):
        raise SenseError(
            f"{where}: from line {number}, a value is too long or too deeply nested. Shorten it."
        ) from None


def _parse(text: str, line: int) -> Iterator[tuple[int, Any]]:
    counted_to = end = 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        value, end = _DECODER.raw_decode(text, start)
        yield line, value

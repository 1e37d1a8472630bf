"""Appends an item to a list in a JSON file, in the file's own style, and leaves every other byte as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sense_runtime.errors import SenseError

JsonPath = Sequence[str | int]

BYTE_ORDER_MARK = "\ufeff"
# None of these consumes or adds a byte order mark, so one stays in the text as a character.
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252")
_SPACE = re.compile(rf"[ \t\r\n{BYTE_ORDER_MARK}]*")
_LINE_LENGTH = 120
_decoder = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    lead: str
    """The white space before it."""
    start: int
    """Of its value."""
    end: int


def decode(data: bytes) -> tuple[str, str]:
    """The text of a JSON file, and the encoding that gives the same bytes again."""
    for encoding in _ENCODINGS:
        with suppress(ValueError):
            parse(text := data.decode(encoding))
            return text, encoding
    raise SenseError("The file is not valid JSON.")


def parse(text: str) -> Any:
    return json.loads(text.removeprefix(BYTE_ORDER_MARK))


def append(text: str, path: JsonPath, item: Any, *, ascii_only: bool = False) -> str:
    """`path` leads to a list. The objects on the way, and the list itself, are made if they are missing."""
    at = _skip(text, 0)
    for depth, key in enumerate(path):
        _expect(text, at, "{" if isinstance(key, str) else "[", path[:depth])
        if not (member := next((one for one in _members(text, at) if one.key == key), None)):
            value: Any = [item]
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            return _insert(text, at, f"{json.dumps(key, ensure_ascii=ascii_only)}: ", value, ascii_only)
        at = member.start
    _expect(text, at, "[", path)
    return _insert(text, at, "", item, ascii_only)


def _insert(text: str, at: int, key: str, value: Any, ascii_only: bool) -> str:
    """Add a last member to the object or list that opens at `at`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else ""

    def written(indent: str, *, expanded: bool) -> str:
        """On one line if it fits there, unless its neighbour is spread over several."""
        return key + _dump(value, indent, unit, len(indent + key), expanded, ascii_only).replace("\n", newline)

    one_line = key + json.dumps(value, ensure_ascii=ascii_only)
    if members := list(_members(text, at)):
        last = members[-1]
        is_spread = "\n" in text[last.start : last.end]
        if "\n" not in last.lead:
            added = f" {one_line}"
        elif key or is_spread:
            added = last.lead + written(last.lead.rpartition("\n")[2], expanded=is_spread)
        else:
            added = last.lead + one_line
        return f"{text[: last.end]},{added}{text[last.end :]}"
    line = text[text.rfind("\n", 0, at) + 1 : at]
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    if unit and isinstance(value, dict | list):
        one_line = f"{newline}{indent}{unit}{written(indent + unit, expanded=False)}{newline}{indent}"
    return text[: at + 1] + one_line + text[_skip(text, at + 1) :]


def _dump(value: Any, indent: str, unit: str, used: int, expanded: bool, ascii_only: bool) -> str:
    one_line = json.dumps(value, ensure_ascii=ascii_only)
    if not (unit and value and isinstance(value, dict | list)) or (
        used + len(one_line) < _LINE_LENGTH and not expanded
    ):
        return one_line
    is_object, inner = isinstance(value, dict), indent + unit
    keys = [f"{json.dumps(key, ensure_ascii=ascii_only)}: " if is_object else "" for key in value]
    values = value.values() if isinstance(value, dict) else value
    lines = (
        inner + key + _dump(one, inner, unit, len(inner + key), False, ascii_only)
        for key, one in zip(keys, values, strict=True)
    )
    return one_line[0] + "\n" + ",\n".join(lines) + "\n" + indent + one_line[-1]


def _members(text: str, opening: int) -> Iterator[_Member]:
    at, number = opening, 0
    while text[at] not in "]}" and text[start := _skip(text, at + 1)] not in "]}":
        lead, key = text[at + 1 : start], number
        if text[opening] == "{":
            key, after_key = _decoder.raw_decode(text, start)
            start = _skip(text, _skip(text, after_key) + 1)
        end = _decoder.raw_decode(text, start)[1]
        yield _Member(key, lead, start, end)
        at, number = _skip(text, end), number + 1


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _expect(text: str, at: int, opening: str, path: JsonPath) -> None:
    if text[at] != opening:
        name = ".".join(map(str, path)) or "The file"
        raise SenseError(f"{name} should be {'an object' if opening == '{' else 'a list'}. Mend it first.")

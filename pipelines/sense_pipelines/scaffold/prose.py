"""Finds the field of some records that holds running text, and the fields that title and identify it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sense_pipelines.sources.files.json.containers import PROSE_CHARS, Record
from sense_pipelines.sources.files.json.schema import items
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.words import spell_out

_MAX_DEPTH = 2
# Nested text makes records only if it is this much of the data, as it is not in the comments on some orders.
_MIN_NESTED_SHARE = 0.25
_ADDRESSES = ("id", "uuid", "uid", "guid", "url", "link")


@dataclass(frozen=True)
class Prose:
    text: str
    """A field, or a path such as `sections.body`."""
    title: str
    id: str
    chars: float
    """The mean length of its values."""
    has_other_lists: bool = False
    """Whether nested data lies beside its path, which records would leave out."""
    answers_questions: bool = False
    """Whether it is nested in records of questions, as quotations from a corpus are."""


def find_prose(records: Sequence[Record]) -> Prose | None:
    """The field that is named like text and has the most of it. A record's own comes before any that is nested."""
    found = list(_candidates(records, (), []))
    return next((one for one in found if one.chars >= PROSE_CHARS), next(iter(found), None))


def _candidates(records: Sequence[Record], path: tuple[str, ...], outer: Sequence[Sequence[Record]]) -> Iterator[Prose]:
    names, levels = _names(records), [*outer, records]
    texts = {name: sum(_length(one.get(name)) for one in records) for name in names if _named(name, "texts")}
    text = max(texts, key=texts.__getitem__, default=None)
    if text and texts[text] and (not path or texts[text] >= _MIN_NESTED_SHARE * _size(list(outer[0]))):
        titles = [name for level in reversed(levels) for name in _names(level) if name != text]
        beside = (one for level, key in zip(outer, path, strict=True) for one in _nested(level) if one != key)
        yield Prose(
            ".".join([*path, text]),
            _title(titles),
            _identifier(records),
            texts[text] / len(records),
            any(beside),
            bool(path) and any(_named(name, "questions") for name in _names(outer[0])),
        )
    for name in _nested(records) if len(path) < _MAX_DEPTH else ():
        if inner := [item for one in records for item in items(one.get(name)) if isinstance(item, dict)]:
            yield from _candidates(inner, (*path, name), levels)


def _names(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _nested(records: Sequence[Record]) -> list[str]:
    pairs = (pair for record in records for pair in record.items())
    return list(dict.fromkeys(name for name, value in pairs if value and isinstance(value, dict | list)))


def _named(name: str, kind: str) -> bool:
    """`paragraph_text` and `pageContent` are named like text, and `text_id` is not."""
    return spell_out(name).rpartition(" ")[2] in word_list(kind)


def _title(names: Sequence[str]) -> str:
    """An `author_name` is no title, but a `page_title` is."""
    spelled = {spell_out(name): name for name in reversed(names)}
    exact = (spelled[word] for word in word_list("titles") if word in spelled)
    ending = (name for name in names if _named(name, "titles") and not spell_out(name).endswith("name"))
    return next(exact, "") or next(ending, "")


def _identifier(records: Sequence[Record]) -> str:
    names = _names(records)
    if own := next((name for name in names if name.strip().lower() == "id"), ""):
        return own
    first = names[0] if spell_out(names[0]).rpartition(" ")[2] in _ADDRESSES else ""
    values = [record.get(first) for record in records]
    return first if all(isinstance(one, str | int) for one in values) and len(set(values)) == len(values) else ""


def _length(value: Any) -> int:
    return len(value) if isinstance(value, str) else 0


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(str(value))

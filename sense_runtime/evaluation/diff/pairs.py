"""Pairs up what two builds hold under the same names."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from sense_runtime.evaluation.diff.model import Change

T = TypeVar("T")


def paired(before: Mapping[str, T], after: Mapping[str, T]) -> Iterator[tuple[str, T | None, T | None]]:
    return ((name, before.get(name), after.get(name)) for name in {**after, **before})


def change_of(before: object, after: object) -> Change:
    return "added" if before is None else "removed" if after is None else "changed"

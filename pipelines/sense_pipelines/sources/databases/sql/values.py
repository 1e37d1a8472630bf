"""Writes a driver's values as text, and works out from them which types the column may get."""

import json
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

_ZERO_DATE = r"^0000-00-00( 00:00:00(\.0+)?)?$"
# Where a value does not fit a type, the next is tried.
_WIDER = {
    "BOOLEAN": ("BIGINT",),
    "BIGINT": ("UBIGINT", "DECIMAL"),
    "DATE": ("TIMESTAMP",),
    "TIMESTAMP": ("TIMESTAMPTZ",),
    "TIME": ("INTERVAL",),
}


def _duration(value: timedelta) -> str:
    minutes, microseconds = divmod(abs(value) // timedelta(microseconds=1), 60_000_000)
    return f"{'-' if value < timedelta() else ''}{minutes // 60:02}:{minutes % 60:02}:{microseconds / 1e6:09.6f}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


# A subclass comes before its base.
_CLASSES: tuple[tuple[Any, str, Callable[[Any], str | bytes]], ...] = (
    (bytes | bytearray | memoryview, "BLOB", bytes),
    (float, "DOUBLE", str),
    (Decimal, "DECIMAL", "{:f}".format),
    (bool, "BOOLEAN", lambda value: str(int(value))),
    (int, "BIGINT", str),
    (datetime, "TIMESTAMP", str),
    (date, "DATE", str),
    (time, "TIME", str),
    (timedelta, "INTERVAL", _duration),
    (UUID, "UUID", str),
    (dict | list | tuple, "VARCHAR", _json),
    (set, "VARCHAR", lambda value: ",".join(sorted(value))),
    (object, "VARCHAR", str),
)


class ColumnEncoder:
    """Text is stored as bytes, since a query's column may show only late that it is binary."""

    def __init__(self, declared: str) -> None:
        self._declared = declared
        self._seen: set[str] = set()
        self.zero_dates = 0

    def encode(self, values: Sequence[Any]) -> pa.Array:
        if self._declared == "BIT":
            values = [int.from_bytes(value) if isinstance(value, bytes) else value for value in values]
        writers = {}
        for kind in set(map(type, values)) - {NoneType}:
            name, writers[kind] = next(entry[1:] for entry in _CLASSES if issubclass(kind, entry[0]))
            self._seen.add(name)
        if writers.keys() - {str, bytes}:
            values = [value if value is None else writers[type(value)](value) for value in values]
        encoded = pa.array(values, pa.large_binary())
        if self._declared.startswith(("DATE", "TIMESTAMP")):
            is_zero = pc.match_substring_regex(encoded, _ZERO_DATE)
            self.zero_dates += is_zero.true_count
            encoded = pc.if_else(is_zero, None, encoded) if is_zero.true_count else encoded
        return encoded

    @property
    def is_binary(self) -> bool:
        return "BLOB" in self._seen or (self._declared == "BLOB" and not self._seen)

    @property
    def types(self) -> tuple[str, ...]:
        """The declared type and then those of the values, each with its wider ones."""
        is_text = self._declared in ("", "VARCHAR", "BLOB")
        if self.is_binary or (is_text and "VARCHAR" in self._seen):
            return ()
        first = [] if is_text or self._declared == "BIT" else [self._declared]
        found = [name for _, name, _ in reversed(_CLASSES) if name in self._seen and name != "VARCHAR"]
        return tuple(dict.fromkeys(one for name in [*first, *found] for one in (name, *_WIDER.get(name, ()))))

"""Partitions ingested items into index segments, and serializes a segment for the state store."""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sense_runtime.state.model import Item

# Indexing takes about a second for this much text. A change to an item indexes its segment again.
_SEGMENT_CHARS = 2**18
# Past this many full segments, their size doubles, since each one adds to the time of a search.
_FULL_SEGMENTS = 16
# The last segment is indexed again by every ingest.
_LAST_SEGMENT_CHARS = 2**12
# What an item costs beside its text.
_ITEM_CHARS = 64


class LoggedItem(NamedTuple):
    item: Item
    vectors: bytes
    digest: bytes
    """The SHA-256 of the item."""


def partition(logged: Sequence[LoggedItem]) -> list[Sequence[LoggedItem]]:
    """Content-defined chunking: a run of items that is too long is split at the one with the highest hash.

    So adding or removing an item leaves the other segments as they are, and every process finds the same ones.
    """
    ends = np.cumsum([0, *map(_size, logged)])
    priorities = np.frombuffer(b"".join([one.digest[:8] for one in logged]), "<u8")
    max_chars = max(_SEGMENT_CHARS, 1 << int(ends[-1] // _FULL_SEGMENTS).bit_length())

    def split(start: int, stop: int) -> Iterator[Sequence[LoggedItem]]:
        if stop - start == 1 or ends[stop] - ends[start] <= (_LAST_SEGMENT_CHARS if stop == len(logged) else max_chars):
            yield logged[start:stop]
        else:
            middle = start + 1 + int(priorities[start + 1 : stop].argmax())
            yield from split(start, middle)
            yield from split(middle, stop)

    return list(split(0, len(logged))) if logged else []


def is_worth_storing(run: Sequence[LoggedItem]) -> bool:
    """A short segment is indexed about as quickly as it is stored."""
    return sum(map(_size, run)) > _LAST_SEGMENT_CHARS


def _size(one: LoggedItem) -> int:
    return len(one.item.text) + _ITEM_CHARS


def serialize(tables: Mapping[str, pa.Table]) -> bytes:
    """Zip the tables as Arrow streams. Zip has checksums, and the kernels trust every offset in an index."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, table in tables.items():
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
                writer.write_table(table.combine_chunks())
            archive.writestr(name, sink.getvalue().to_pybytes())
    return data.getvalue()


def deserialize(data: bytes) -> dict[str, pa.Table] | None:
    """Return the tables, or None if the data is empty or damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: pa.ipc.open_stream(archive.read(name)).read_all() for name in archive.namelist()}
    except zipfile.BadZipFile:
        return None

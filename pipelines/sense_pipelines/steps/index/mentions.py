"""The mention links of `mention_tables`, reading again only the passages that a change can have touched.

What a passage mentions depends on its text and on the names that the whole pack knows. So it is read again if its text
is new, or if it spells a name that has come or gone since the last build.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_pipelines.progress import Advance
from sense_pipelines.steps.memo import Memo
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.indexing.mentions import Names, explicit_links, link_tables, subjects_of
from sense_runtime.text.names import name_spans, span_key
from sense_runtime.text.words import words

_KEYS = pa.large_list(pa.large_string())
# What a text alone decides: its words' stems between spaces, and the names that it writes.
_READ = pa.schema([("hash", pa.binary(32)), ("stems", pa.large_string()), ("names", _KEYS)])
_FOUND = pa.schema([("keys", _KEYS), ("roles", pa.large_list(pa.int8())), ("words", pa.large_list(pa.int32()))])
# What titles and headings added to the known names.
_SUBJECTS = pa.schema([("subjects", _KEYS)])
_BATCH = 2_000


def remembered_mentions(passages: pa.Table, links: pa.Table, memo: Memo, advance: Advance) -> dict[str, pa.Table]:
    texts, subjects = passages["text"].to_pylist(), list(subjects_of(passages))
    stored = memo.load()
    before = pa.schema([*_READ, *_FOUND, *_SUBJECTS]).empty_table() if stored is None else stored
    hashes = pa.array([hashlib.sha256(text.encode()).digest() for text in texts], pa.binary(32))
    earlier = pc.index_in(hashes, before["hash"]).fill_null(-1).to_numpy()

    read = _mixed(before, earlier, _READ, (_read(texts[row]) for row in np.flatnonzero(earlier < 0)))
    read = read.append_column("subjects", pa.array(map(list, subjects), _KEYS))
    known = _known_names(read)
    if (earlier >= 0).any():
        earlier = np.where(_spells_any(read["stems"], known ^ _known_names(before)), -1, earlier)
    names = Names()
    for key in known:
        names.add(key)
    advance(int((earlier >= 0).sum()))
    found = _mixed(before, earlier, _FOUND, _find(names, [texts[row] for row in np.flatnonzero(earlier < 0)], advance))
    memo.save(pa.table(read.columns + found.columns, read.column_names + found.column_names))

    explicit = explicit_links(passages, links)
    given = (_columns(own | explicit.get(row, {})) for row, own in enumerate(subjects))
    return link_tables(read["stems"], True, *_overlaid(found, _table(given, _FOUND)))


def _read(text: str) -> tuple[object, ...]:
    parts = words(text)
    names = {span_key(parts, span): None for span in name_spans(text, parts)}
    return hashlib.sha256(text.encode()).digest(), f" {span_key(parts, (0, len(parts)))} ", list(names)


def _find(names: Names, texts: Sequence[str], advance: Advance) -> Iterator[tuple[object, ...]]:
    for text in texts:
        yield _columns(names.mentioned_in(text))
        advance(1)


def _columns(found: Mapping[str, tuple[int, int]]) -> tuple[object, ...]:
    return list(found), [int(role) for role, _ in found.values()], [word for _, word in found.values()]


def _known_names(read: pa.Table) -> set[str]:
    return {key for column in ("names", "subjects") for key in pc.list_flatten(read[column]).unique().to_pylist()}


def _spells_any(stems: pa.ChunkedArray, names: set[str]) -> np.ndarray:
    import polars  # For its Aho-Corasick search, which takes any number of names in one pass.

    if not names:
        return np.zeros(len(stems), bool)
    return polars.Series(stems).str.contains_any([f" {key} " for key in names]).to_numpy()


def _mixed(before: pa.Table, earlier: np.ndarray, schema: pa.Schema, new: Iterator[tuple[object, ...]]) -> pa.Table:
    """The row of `before` that `earlier` names for each passage or, where that is -1, the next of `new`."""
    rows = np.where(earlier < 0, len(before) + np.cumsum(earlier < 0) - 1, earlier)
    return pa.concat_tables([before.select(schema.names), _table(new, schema)]).take(rows)


def _table(rows: Iterator[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    """In batches, since Python's objects take many times the room of Arrow's."""
    batches = iter(lambda: list(islice(rows, _BATCH)), [])
    return pa.Table.from_batches((pa.record_batch(list(zip(*batch, strict=True)), schema) for batch in batches), schema)


def _overlaid(found: pa.Table, given: pa.Table) -> tuple[np.ndarray, ...]:
    """Each name's hash, then each mention's name, passage, role and word. What is given overrules what was found."""
    both = pa.concat_tables([found, given]).combine_chunks()
    rows = pc.list_parent_indices(both["keys"]).to_numpy() % max(len(found), 1)
    keys, roles, places = (pc.list_flatten(column).combine_chunks() for column in both.columns)
    names = keys.dictionary_encode()
    name_ids = names.indices.to_numpy()
    pairs = rows * len(names.dictionary) + name_ids
    first = np.unique(pairs, return_index=True)[1]
    last = len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]
    kept = last[np.lexsort((first, rows[first]))]
    columns = name_ids, rows.astype(np.int32), roles.to_numpy(), places.to_numpy()
    return hash_keys(names.dictionary.to_pylist()), *(column[kept] for column in columns)

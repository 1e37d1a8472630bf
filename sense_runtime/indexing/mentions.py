"""Builds the inverted index of entity mentions that multi-hop search follows: passages by name, and names by passage.

`find_mentions` reads the passages, and `mention_tables` inverts its result. Both are linear in the text.
"""

import hashlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.index import hash_cues
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.indexing.entities import Entities, Gazetteer, link_entities, subject_entities
from sense_runtime.kernels.arrays import Mask, MentionRole
from sense_runtime.text.names import name_spans, span_key
from sense_runtime.text.words import words

_NAMES = pa.large_list(pa.large_string())
_ENTITIES = pa.schema([("keys", _NAMES), ("roles", pa.large_list(pa.int8())), ("words", pa.large_list(pa.int32()))])
_SUBJECTS = pa.schema([field.with_name(f"subject_{field.name}") for field in _ENTITIES])
# What a text alone decides: its stems, each between spaces, and what it writes as names.
_TOKENIZED = pa.schema([("stems", pa.large_string()), ("names", _NAMES)])
_FOUND = pa.schema([("hash", pa.binary(32)), *_TOKENIZED, *_SUBJECTS, *_ENTITIES])
_PYTHON_BATCH_ROWS = 2_000
_ARROW_BATCH_ROWS = 50_000


class PreviousMentions(NamedTuple):
    found: pa.Table
    """An earlier result of `find_mentions`."""
    contains_any: Callable[[pa.ChunkedArray, list[str]], Mask]
    """Tells which texts contain any of many substrings. Only the build side has a library for this."""


def find_mentions(
    passages: pa.Table, previous: PreviousMentions | None = None, advance: Callable[[int], None] = lambda done: None
) -> pa.Table:
    """A row for each passage. One pass collects the corpus's names, and a second finds them wherever they occur.

    A passage keeps its `previous` row unless its text is new or contains a name that has appeared or disappeared.
    """
    texts, before = passages["text"].to_pylist(), previous.found if previous else _FOUND.empty_table()
    hashes = pa.array([hashlib.sha256(text.encode()).digest() for text in texts], pa.binary(32))
    reused = pc.index_in(hashes, before["hash"]).fill_null(-1).to_numpy()

    def columns(schema: pa.Schema, compute: Callable[[str], tuple[object, ...]]) -> list[pa.ChunkedArray]:
        new = _table((compute(texts[row]) for row in np.flatnonzero(reused < 0)), schema)
        rows = np.where(reused < 0, len(before) + np.cumsum(reused < 0) - 1, reused)
        return list(pa.concat_tables([before.select(schema.names), new]).take(rows).columns)

    stems, written = columns(_TOKENIZED, _tokenize)
    subjects = _table(map(_as_row, subject_entities(passages)), _SUBJECTS)
    names = _distinct(written, subjects["subject_keys"])
    if previous and (reused >= 0).any() and (changed := names ^ _distinct(before["names"], before["subject_keys"])):
        reused = np.where(previous.contains_any(stems, [f" {name} " for name in changed]), -1, reused)
    advance(int((reused >= 0).sum()))
    gazetteer = Gazetteer(names)

    def find(text: str) -> tuple[object, ...]:
        advance(1)
        return _as_row(gazetteer.mentioned_in(text))

    return pa.table([hashes, stems, written, *subjects.columns, *columns(_ENTITIES, find)], schema=_FOUND)


def mention_tables(
    passages: pa.Table, links: pa.Table | None = None, found: pa.Table | None = None, *, whole_corpus: bool = True
) -> dict[str, pa.Table]:
    """The index's tables of mentions, by file name. `found` is `find_mentions(passages)`, if the caller has it."""
    found = find_mentions(passages) if found is None else found
    linked = {} if links is None else link_entities(passages, links)
    keys, rows, roles, positions = _overlay(
        found.select(_ENTITIES.names),
        found.select(_SUBJECTS.names).rename_columns(_ENTITIES.names),
        _table((_as_row(linked.get(row, {})) for row in range(len(found))), _ENTITIES),
        whole_corpus=whole_corpus,
    )
    order = np.lexsort((rows, roles, keys))
    distinct, offsets, counts = np.unique(keys[order], return_index=True, return_counts=True)
    subjects = np.bincount(np.searchsorted(distinct, keys), roles <= MentionRole.ALIAS, len(distinct)).astype(np.int32)
    starts = pa.array(np.searchsorted(rows, np.arange(len(found) + 1)))
    by_passage = [pa.LargeListArray.from_arrays(starts, pa.array(column)) for column in (keys, roles, positions)]
    return {
        layout.NAMES_FILE: pa.table([distinct, offsets, counts, subjects], schema=layout.NAMES),
        layout.ENTITY_POSTINGS_FILE: pa.table([rows[order], roles[order]], schema=layout.ENTITY_POSTINGS),
        layout.MENTIONS_FILE: pa.table(by_passage, schema=layout.MENTIONS),
        layout.CUES_FILE: pa.table([_cues(found["stems"])], schema=layout.CUES),
    }


def _tokenize(text: str) -> tuple[object, ...]:
    tokens = words(text)
    names = dict.fromkeys(span_key(tokens, span) for span in name_spans(text, tokens))
    return f" {span_key(tokens, (0, len(tokens)))} ", list(names)


def _as_row(entities: Entities) -> tuple[object, ...]:
    return list(entities), [int(role) for role, _ in entities.values()], [word for _, word in entities.values()]


def _distinct(*name_lists: pa.ChunkedArray) -> set[str]:
    return {name for column in name_lists for name in pc.list_flatten(column).unique().to_pylist()}


def _table(rows: Iterator[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    """Make an Arrow table of the rows, in batches, since Python's objects take many times the memory."""
    batches = iter(lambda: list(islice(rows, _PYTHON_BATCH_ROWS)), [])
    return pa.Table.from_batches((pa.record_batch(list(zip(*batch, strict=True)), schema) for batch in batches), schema)


def _overlay(*layers: pa.Table, whole_corpus: bool) -> tuple[np.ndarray, ...]:
    """Each mention's name hash, passage, role and position, in passage order. A later layer overrides an earlier."""
    stacked = pa.concat_tables(layers).combine_chunks()
    rows = pc.list_parent_indices(stacked["keys"]).to_numpy() % max(len(layers[0]), 1)
    names, roles, positions = (pc.list_flatten(column).combine_chunks() for column in stacked.columns)
    names, roles = names.dictionary_encode(), roles.to_numpy()
    name_ids = names.indices.to_numpy()
    pairs = rows * len(names.dictionary) + name_ids
    first = np.unique(pairs, return_index=True)[1]
    last = len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]
    kept = last[np.lexsort((first, rows[first]))]
    # A name that occurs in one passage, and is not its subject, links nothing, unless another segment has it too.
    kept = kept[(np.bincount(name_ids[kept])[name_ids[kept]] > int(whole_corpus)) | (roles[kept] <= MentionRole.ALIAS)]
    keys = hash_keys(names.dictionary.to_pylist())[name_ids[kept]]
    return keys, rows[kept].astype(np.int32), roles[kept], positions.to_numpy()[kept]


def _cues(stems: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = []
    for start in range(0, len(stems), _ARROW_BATCH_ROWS):
        batch = stems[start : start + _ARROW_BATCH_ROWS].combine_chunks()
        split = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(batch))
        encoded = split.values.dictionary_encode()
        cues = hash_cues(encoded.dictionary.to_pylist())[encoded.indices.to_numpy()]
        chunks.append(pa.LargeListArray.from_arrays(split.offsets, cues))
    return pa.chunked_array(chunks, layout.CUES.field("cues").type)

"""Follows names: from a query to the passages about them, and from one passage to the others that share them."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Mask, Rows
from sense_runtime.kernels.lookups import gather_entity_postings
from sense_runtime.retrieval.corpus import Corpus

# A name in more passages than this leads only to those about it, and to no more of those. It bounds a step's cost.
MAX_POSTINGS = 64


class EntityPostings(NamedTuple):
    """One entry for each passage that one of some names stands in."""

    name: Rows
    """Which of the names."""
    row: Rows
    role: Rows
    passage_count: Rows
    """How many passages the name stands in."""
    subject_count: Rows
    """How many are about it."""


def entity_postings(
    corpus: Corpus, keys: Keys, *, subjects_only: Mask | None = None, most: int = MAX_POSTINGS
) -> EntityPostings:
    """`subjects_only` marks the names that lead only to the passages about them."""
    only = np.zeros(len(keys), np.bool_) if subjects_only is None else subjects_only
    mentions = [segment.index.mentions for segment in corpus.segments]
    found = [part.find(keys) for part in mentions]
    overall = reduce(np.add, found)
    parts = [
        gather_entity_postings(part.posting_rows, part.posting_roles, start, here, overall, only, most)
        for part, start, here in zip(mentions, corpus.starts, found, strict=False)
    ]
    return EntityPostings(*(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)))


def entities_in(corpus: Corpus, rows: Rows) -> list[NDArray[Any]]:
    """For each of their names: which of the rows has it, its key, its role, and the word at which it stands."""
    if len(corpus.segments) == 1:
        return corpus.segments[0].index.mentions.of_passages(rows)
    parts = []
    for number, (segment, within) in enumerate(map(corpus.locate, rows.tolist())):
        holder, *columns = segment.index.mentions.of_passages(np.array([within]))
        parts.append([holder + number, *columns])
    return list(map(np.concatenate, zip(*parts, strict=True)))

"""The entity index: from a name to the passages that mention it or are about it, and from a passage to its names."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Mask, Rows
from sense_runtime.kernels.lookups import gather_entity_postings
from sense_runtime.retrieval.corpus import Corpus

# A name in more passages than this leads only to at most this many that are about it, which bounds a hop's cost.
MAX_POSTINGS = 64


class EntityPostings(NamedTuple):
    """Columns with one entry for each pair of a name and a passage that holds it."""

    name: Rows
    """An index into the names that were looked up."""
    row: Rows
    role: Rows
    passage_count: Rows
    """How many passages hold the name."""
    subject_count: Rows
    """How many passages are about it."""


def entity_postings(
    corpus: Corpus, keys: Keys, *, subjects_only: Mask | None = None, limit: int = MAX_POSTINGS
) -> EntityPostings:
    """`subjects_only` marks the names that lead only to the passages about them."""
    only = np.zeros(len(keys), np.bool_) if subjects_only is None else subjects_only
    mentions = [segment.index.mentions for segment in corpus.segments]
    found = [part.find(keys) for part in mentions]
    overall = reduce(np.add, found)
    parts = [
        gather_entity_postings(part.posting_rows, part.posting_roles, start, local, overall, only, limit)
        for part, start, local in zip(mentions, corpus.starts, found, strict=False)
    ]
    return EntityPostings(*(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)))


def entities_in(corpus: Corpus, rows: Rows) -> list[NDArray[Any]]:
    """Return four columns on the names in these rows: index into `rows`, key, role and word position."""
    if len(corpus.segments) == 1:
        return corpus.segments[0].index.mentions.of_passages(rows)
    parts = []
    for number, (segment, local_row) in enumerate(map(corpus.locate, rows.tolist())):
        owner, *columns = segment.index.mentions.of_passages(np.array([local_row]))
        parts.append([owner + number, *columns])
    return list(map(np.concatenate, zip(*parts, strict=True)))

"""The entity index: from a name to the passages that mention it or are about it, and from a passage to its names."""

from typing import NamedTuple

import numpy as np

from sense_runtime.kernels.arrays import Keys, Mask, Rows
from sense_runtime.kernels.entities import ROLE, mentions_in, name_postings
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
    return EntityPostings(*name_postings(corpus.arrays, keys, only, limit))


def entities_in(corpus: Corpus, rows: Rows) -> tuple[Keys, Rows]:
    """The key and the role of each name in these rows."""
    keys, mentions = mentions_in(corpus.arrays, rows, np.empty(0, np.uint16))
    return keys, mentions[ROLE]

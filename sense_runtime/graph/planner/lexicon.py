"""The phrases and entity names by which the router recognizes a question for the graph."""

from collections.abc import Iterator

import numpy as np

from sense_runtime.artifacts.arrow import as_numpy
from sense_runtime.artifacts.stores import Stores
from sense_runtime.graph import graph_of
from sense_runtime.graph.planner.vocabulary import vocabulary
from sense_runtime.graph.planner.word_lists import is_content
from sense_runtime.graph.store.reader import Graph
from sense_runtime.text.words import words

# The planner finds any entity; the lexicon only steers routing, so the best-connected names are enough.
_MAX_NAMES = 200_000


def lexicon(stores: Stores) -> Iterator[str]:
    for phrase in stores.derived(vocabulary).phrases():
        if any(map(is_content, phrase.keywords)):
            yield phrase.text
            yield " ".join(word.text for word in phrase.keywords)
    for name in _best_connected(graph_of(stores)):
        if any(is_content(word) and not word.text.isdecimal() for word in words(name)):
            yield name


def _best_connected(graph: Graph) -> list[str]:
    degree = sum(np.bincount(as_numpy(graph.edges[end]), minlength=len(graph.nodes)) for end in ("subject", "object"))
    degree = degree * graph.nodes["named"].to_numpy(zero_copy_only=False)
    best = np.argsort(-degree, kind="stable")[: min(_MAX_NAMES, np.count_nonzero(degree))]
    return list(graph.nodes["name"].take(best).to_pylist())

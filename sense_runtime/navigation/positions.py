"""Positions: from what a user names to an anchor, and from anchors to a point in today's space."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

import numpy as np

from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.base import Embedder, Vectors, normalize
from sense_runtime.pack.model import INGESTED
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.state.model import Anchor, Mark, Position
from sense_runtime.text.budget import clip

CLUSTER = "cluster:"
_MOST_ANCHORS = 8
_LEAST_WEIGHT = 0.02
_LABEL_TOKENS = 15
_STAND_IN_TOKENS = 300


@dataclass(frozen=True)
class Located:
    """A position in the space as it is now."""

    vector: Vectors
    rows: tuple[int, ...]
    """The passages that it stands on, the weightiest last. Links are followed from them."""
    drift: Vectors
    """The part of `vector` that comes from concepts and clusters, which have no links."""


def concept(text: str) -> Anchor:
    return Anchor(label=f"'{clip(text, _LABEL_TOKENS)}'", marks=(Mark(text=text),))


def point(corpus: Corpus, name: str) -> Anchor:
    """From the id of a hit, a document or a cluster."""
    rows = rows_named(corpus, name)
    passages = [corpus.passage(row) for row in rows]
    title = clip(passages[0].title or passages[0].document, _LABEL_TOKENS)
    # An ingested item outlives rebuilds by its id, and its text must not outlive `sense_forget`.
    marks = tuple(
        Mark(id=p.id, text="" if p.source == INGESTED else clip(p.searched_text, _STAND_IN_TOKENS)) for p in passages
    )
    return Anchor(label=f"the cluster of {title}" if len(rows) > 1 else title, marks=marks)


def rows_named(corpus: Corpus, name: str) -> list[int]:
    if (row := corpus.find(name.strip("[]"))) is not None:
        return [row]
    if not name.startswith(CLUSTER):
        return [corpus.find_document(name)]
    rows = [row for part in name.removeprefix(CLUSTER).split("+") if (row := corpus.find(unquote(part))) is not None]
    if not rows:
        raise SenseError(f"The passages of '{name}' are no longer in the pack. Call sense_scan again.")
    return rows


def cluster_id(corpus: Corpus, samples: Sequence[int]) -> str:
    """It names the passages nearest the centroid, so any server can resolve it, before or after a rebuild."""
    return CLUSTER + "+".join(quote(corpus.passage(row).id, safe="") for row in samples)


def moved(position: Position, target: Position, step: float) -> Position:
    """O + step (T - O), keeping the weightiest anchors."""
    weights: dict[Anchor, float] = {}
    for anchors, share in ((position, 1 - step), (target, step)):
        for anchor in anchors:
            key = anchor.model_copy(update={"weight": 1.0})
            weights[key] = weights.get(key, 0) + share * anchor.weight
    kept = sorted(weights.items(), key=lambda item: -item[1])[:_MOST_ANCHORS]
    return tuple(anchor.model_copy(update={"weight": weight}) for anchor, weight in kept if weight >= _LEAST_WEIGHT)


def locate(corpus: Corpus, embedder: Embedder, position: Position) -> Located:
    vector, drift = np.zeros((2, embedder.identity.dimension), np.float32)
    standing_on = []
    for anchor in position:
        rows = [corpus.find(mark.id) if mark.id else None for mark in anchor.marks]
        gone = [mark for mark, row in zip(anchor.marks, rows, strict=True) if row is None and mark.text]
        prefixes = embedder.identity.passage_prefix, embedder.identity.query_prefix
        stand_ins = embedder.embed([prefixes[not mark.id] + mark.text for mark in gone])
        present = [row for row in rows if row is not None]
        part = np.float32(anchor.weight) * normalize(np.concatenate([corpus.vectors(present), stand_ins]).sum(axis=0))
        vector += part
        if len(anchor.marks) == len(present) == 1:
            standing_on += present if anchor.weight >= position[0].weight / 2 else []
        else:
            drift += part
    return Located(vector, tuple(dict.fromkeys(standing_on))[::-1], drift)

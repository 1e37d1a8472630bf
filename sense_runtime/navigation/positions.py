"""A session's position: weighted anchors (concepts, passages, clusters) that resolve to a vector in any build."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

import numpy as np

from sense_runtime.artifacts.stores import Stores
from sense_runtime.errors import SenseError, suggest
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import Embedder, normalize
from sense_runtime.pack.model import INGESTED
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.state.model import Anchor, Mark, Position
from sense_runtime.text.budget import clip

CLUSTER_PREFIX = "cluster:"
_CONCEPT_STEP = 0.5
_MAX_ANCHORS = 8
_MIN_WEIGHT = 0.02
_LABEL_TOKENS = 15
_FALLBACK_TOKENS = 300


@dataclass(frozen=True)
class ResolvedPosition:
    """A position as a vector in the current corpus."""

    vector: Vectors
    rows: tuple[int, ...]
    """The passages among its anchors, the heaviest last. Links are followed from them."""
    drift: Vectors
    """The part of `vector` that comes from concepts and clusters, which have no links."""


def parse_target(stores: Stores, corpus: Corpus, caller: str, target: str) -> tuple[Position, float]:
    """Return the position that a `sense_move` target names, and the default share of the way to move there."""
    kind, _, name = (part.strip() for part in target.partition(":"))
    match kind.lower(), bool(name):
        case "origin", False:
            return (), 1
        case "toward" | "towards", True:
            return (Anchor(label=f"'{clip(name, _LABEL_TOKENS)}'", marks=(Mark(text=name),)),), _CONCEPT_STEP
        case "to_point", True:
            return (_point_anchor(corpus, name),), 1
        case "to_bookmark", True:
            saved = {mark.name: mark.position for mark in stores.state.bookmarks(caller)}
            if name not in saved:
                raise SenseError(f"There is no bookmark '{name}'. {suggest(name, saved)}")
            return saved[name], 1
    if target.startswith(CLUSTER_PREFIX):
        return (_point_anchor(corpus, target),), 1
    raise SenseError("target must be toward:<concept>, to_point:<id>, to_bookmark:<name> or origin.")


def _point_anchor(corpus: Corpus, name: str) -> Anchor:
    """Make an anchor from the id of a hit, a document or a cluster."""
    rows = resolve_id(corpus, name)
    passages = [corpus.passage(row) for row in rows]
    title = passage_name(corpus, rows[0]) or clip(passages[0].document, _LABEL_TOKENS)
    # An ingested item outlives rebuilds by its id, and its text must not outlive `sense_forget`.
    marks = tuple(
        Mark(id=p.id, text="" if p.source == INGESTED else clip(p.searched_text, _FALLBACK_TOKENS)) for p in passages
    )
    return Anchor(label=f"the cluster of {title}" if len(rows) > 1 else title, marks=marks)


def passage_name(corpus: Corpus, row: int) -> str:
    """Its document's title and, since that does not place it in a long document, there also its own heading."""
    passage = corpus.passage(row)
    heading = passage.section.rpartition(" > ")[2] if corpus.parents.in_long_document[row] else ""
    return " > ".join(clip(name, _LABEL_TOKENS) for name in (passage.title, heading) if name)


def resolve_id(corpus: Corpus, name: str) -> list[int]:
    if (row := corpus.find(name.strip("[]"))) is not None:
        return [row]
    if not name.startswith(CLUSTER_PREFIX):
        return [corpus.find_document(name)]
    ids = map(unquote, name.removeprefix(CLUSTER_PREFIX).split("+"))
    rows = [row for row in map(corpus.find, ids) if row is not None]
    if not rows:
        raise SenseError(f"The passages of '{name}' are no longer in the pack. Call sense_scan again.")
    return rows


def cluster_id(corpus: Corpus, samples: Sequence[int]) -> str:
    """The id lists the passages nearest the centroid, so any server can resolve it, even after a rebuild."""
    return CLUSTER_PREFIX + "+".join(quote(corpus.passage(row).id, safe="") for row in samples)


def interpolate(position: Position, target: Position, step: float) -> Position:
    """Return O + step (T - O), keeping the heaviest anchors."""
    weights: dict[Anchor, float] = {}
    for anchors, share in ((position, 1 - step), (target, step)):
        for anchor in anchors:
            key = anchor.model_copy(update={"weight": 1.0})
            weights[key] = weights.get(key, 0) + share * anchor.weight
    kept = sorted(weights.items(), key=lambda item: -item[1])[:_MAX_ANCHORS]
    return tuple(anchor.model_copy(update={"weight": weight}) for anchor, weight in kept if weight >= _MIN_WEIGHT)


def resolve_position(corpus: Corpus, embedder: Embedder, position: Position) -> ResolvedPosition:
    vector, drift = np.zeros((2, embedder.identity.dimension), np.float32)
    passage_rows = []
    for anchor in position:
        rows = [corpus.find(mark.id) if mark.id else None for mark in anchor.marks]
        missing = [mark for mark, row in zip(anchor.marks, rows, strict=True) if row is None and mark.text]
        prefixes = embedder.identity.passage_prefix, embedder.identity.query_prefix
        fallbacks = embedder.embed([prefixes[not mark.id] + mark.text for mark in missing])
        present = [row for row in rows if row is not None]
        part = np.float32(anchor.weight) * normalize(np.concatenate([corpus.vectors(present), fallbacks]).sum(axis=0))
        vector += part
        if len(anchor.marks) == len(present) == 1:
            passage_rows += present if anchor.weight >= position[0].weight / 2 else []
        else:
            drift += part
    return ResolvedPosition(vector, tuple(dict.fromkeys(passage_rows))[::-1], drift)

"""Groups passages by k-means, and names each group by its telling words."""

import math
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2

from sense_runtime.artifacts import layout
from sense_runtime.models.embedding.base import Vectors, normalize
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.text.language import vague_words
from sense_runtime.text.words import Word, words

# Centroids are fitted on so many passages, and the rest are only assigned, so the cost stays linear.
_FITTED = 4_000
_ASSIGNED_AT_ONCE = 20_000
_READ_FOR_LABEL = 30
_LABEL_WORDS = 4
_SAMPLES = 3
_MOST_BY_DEFAULT = 12


@dataclass(frozen=True)
class Cluster:
    label: str
    size: int
    samples: list[int]
    """The rows nearest its centroid, from different documents where it has several."""
    centroid: Vectors


def default_cluster_count(passages: int) -> int:
    """Few enough to read at a glance."""
    return min(_MOST_BY_DEFAULT, math.ceil(math.sqrt(passages / 2)))


def centroids_of(vectors: Vectors, count: int) -> Vectors:
    """Seeded, and of unit length. There are fewer than `count` if the vectors do not differ enough."""
    distinct = np.unique(vectors, axis=0)
    if len(distinct) <= count:
        return distinct
    with warnings.catch_warnings(action="ignore"):  # A cluster that ends up empty is dropped.
        centroids, members = kmeans2(distinct, count, iter=15, minit="++", rng=np.random.default_rng(0))
    return normalize(centroids[np.unique(members)])


def find_clusters(corpus: Corpus, rows: NDArray[np.int64], count: int) -> list[Cluster]:
    """The largest first."""
    if not len(rows):
        return []
    centroids = centroids_of(corpus.vectors(_spread(rows, _FITTED)), count)
    nearest, cosines = assign(corpus, rows, centroids)
    clusters = []
    for number in np.unique(nearest):
        members = rows[nearest == number][np.argsort(-cosines[nearest == number], kind="stable")]
        firsts = np.sort(np.unique(corpus.document_rows[members], return_index=True)[1])
        samples = list(dict.fromkeys([*members[firsts[:_SAMPLES]].tolist(), *members[:_SAMPLES].tolist()]))[:_SAMPLES]
        clusters.append(Cluster(_label(corpus, members), len(members), samples, centroids[number]))
    return sorted(clusters, key=lambda cluster: -cluster.size)


def assign(
    corpus: Corpus, rows: NDArray[np.int64], centroids: Vectors
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each row's nearest centroid, and its cosine to it."""
    parts = (corpus.vectors(part) @ centroids.T for part in np.array_split(rows, len(rows) // _ASSIGNED_AT_ONCE + 1))
    nearest, cosines = map(
        np.concatenate, zip(*((part.argmax(axis=1), part.max(axis=1)) for part in parts), strict=True)
    )
    return nearest, cosines


def as_table(clusters: list[Cluster]) -> pa.Table:
    return pa.Table.from_pylist([vars(cluster) for cluster in clusters], layout.CLUSTERS)


def from_table(table: pa.RecordBatch) -> list[Cluster]:
    return [Cluster(**row | {"centroid": np.array(row["centroid"], np.float32)}) for row in table.to_pylist()]


def _label(corpus: Corpus, members: NDArray[np.int64]) -> str:
    """The words whose share of the cluster's passages most exceeds their share overall. Headings count twice."""
    read = _spread(members, _READ_FOR_LABEL)
    holders: Counter[str] = Counter()
    headed: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for row in read.tolist():
        passage = corpus.passage(row)
        found = {word.stem: word.text for word in words(passage.searched_text) if _may_label(word)}
        holders.update(found.keys())
        headed.update({word.stem for word in words(passage.context)})
        spelling = found | spelling
    stems = list(holders)
    here = np.array([holders[stem] for stem in stems]) / len(read)
    everywhere = np.maximum(corpus.document_frequencies(stems), 1) / (len(corpus) + 1)
    in_headings = np.array([headed[stem] for stem in stems]) / len(read)
    worth = (here + in_headings) * np.log(here / np.maximum(everywhere, 0.01))
    telling = np.argsort(-worth, kind="stable")[:_LABEL_WORDS]
    return ", ".join(spelling[stems[number]] for number in telling)


def _may_label(word: Word) -> bool:
    is_short = len(word.text) < 3 and word.text.isascii()
    return word.text.isalpha() and not (is_short or word.is_stop or word.text in vague_words())


def _spread(rows: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    return rows[:: -(-len(rows) // most)]

"""Embeds a query and its words in one run of the model, so that a search can use any part of the query."""

from collections.abc import Callable, Sequence

import numpy as np

from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding.base import Embedder, normalize
from sense_runtime.models.embedding.local import LocalEmbedder
from sense_runtime.text.words import well_formed

# Maps the character spans of words in the query to their vectors. A vector's length is the word's weight.
WordVectors = Callable[[Sequence[tuple[int, int]]], Vectors]


def embed_query(embedder: Embedder, text: str) -> tuple[Vectors, WordVectors]:
    """With mean pooling, a word's vector is the sum of its tokens'. Any other model embeds the words on demand."""
    prefix = embedder.identity.query_prefix
    tokens = embedder.encode_tokens(prefix + well_formed(text)) if isinstance(embedder, LocalEmbedder) else None
    if tokens is None or not np.isfinite(tokens[0]).all():
        return embedder.embed_queries([text])[0], lambda spans: embedder.embed_queries([text[a:b] for a, b in spans])
    vectors, offsets = tokens

    def of_words(spans: Sequence[tuple[int, int]]) -> Vectors:
        words = np.array(spans, np.int64).reshape(-1, 2) + len(prefix)
        return ((offsets[:, 0] < words[:, 1:]) & (offsets[:, 1] > words[:, :1])).astype(np.float32) @ vectors

    return normalize(vectors.sum(axis=0)), of_words

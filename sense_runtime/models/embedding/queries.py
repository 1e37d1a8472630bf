"""Embeds a query together with its words, so that any part of it can be aimed at with no second run of the model."""

from collections.abc import Callable, Sequence

import numpy as np

from sense_runtime.models.embedding.base import Embedder, Vectors, normalize
from sense_runtime.models.embedding.local import LocalEmbedder
from sense_runtime.text.words import well_formed

# From the start and end of some words in the query, to their vectors. A vector's length is the word's weight.
WordVectors = Callable[[Sequence[tuple[int, int]]], Vectors]


def embed_query(embedder: Embedder, text: str) -> tuple[Vectors, WordVectors]:
    """A model that averages its tokens has made the words' vectors already. Any other embeds them when asked."""
    prefix = embedder.identity.query_prefix
    tokens = embedder.encode_tokens(prefix + well_formed(text)) if isinstance(embedder, LocalEmbedder) else None
    if tokens is None or not np.isfinite(tokens[0]).all():
        return embedder.embed_queries([text])[0], lambda spans: embedder.embed_queries([text[a:b] for a, b in spans])
    vectors, places = tokens

    def of_words(spans: Sequence[tuple[int, int]]) -> Vectors:
        words = np.array(spans, np.int64).reshape(-1, 2) + len(prefix)
        summed: Vectors = ((places[:, 0] < words[:, 1:]) & (places[:, 1] > words[:, :1])).astype(np.float32) @ vectors
        return summed

    return normalize(vectors.sum(axis=0)), of_words

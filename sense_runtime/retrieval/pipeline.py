"""The retrieval pipeline behind `vector_search` and `ask`. A call's options only switch its stages on or off."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sense_runtime.artifacts.documents import Passage
from sense_runtime.artifacts.stores import Stores
from sense_runtime.kernels.top_k import top_rows
from sense_runtime.models.embedding.loader import StillLoadingError
from sense_runtime.retrieval.answerability import Verdict, judge
from sense_runtime.retrieval.filters import allowed_passages
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.retrieval.multihop.beam_search import ScoredPassage, ScoredPassages, search_chains
from sense_runtime.retrieval.multihop.hops import POOL_SIZE
from sense_runtime.retrieval.query import Query
from sense_runtime.retrieval.relevance import chain_relevance, keyword_relevance
from sense_runtime.retrieval.table_text.ranking import rank_indexed_rows, scan_unindexed_rows
from sense_runtime.retrieval.table_text.row_scan import RowMatches
from sense_runtime.text.words import ENGLISH, Analyzer

# Probabilities fall off steeply. Raised to this power, they spread over a list about as fused scores do.
PROBABILITY_POWER = 1 / 8
_BY_KEYWORD = "Searched by keyword only, since the embedding model is still loading."


@dataclass(frozen=True)
class Stages:
    """The optional stages. `multi_hop` needs `dense` and `bm25`, and `table_rows` needs `multi_hop`."""

    dense: bool = True
    bm25: bool = True
    multi_hop: bool = False
    whole_chains: bool = False
    """Return the rest of a likely chain even beyond k, since half a chain answers nothing."""
    relevance: bool = False
    table_rows: bool = False


MODES = {
    "keyword": Stages(dense=False),
    "dense": Stages(bm25=False),
    "hybrid": Stages(),
    "auto": Stages(multi_hop=True),
}
ALL_STAGES = Stages(multi_hop=True, whole_chains=True, relevance=True, table_rows=True)


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    via: tuple[str, ...] = ()
    reason: str = ""
    analyzer: Analyzer = ENGLISH
    """That of the passage's pack, which finds the query's terms in it."""


@dataclass(frozen=True)
class SearchResult:
    hits: tuple[Hit, ...]
    term_weights: Mapping[str, float]
    """The IDF of each query term, for choosing snippets."""
    rows: RowMatches
    relevance: float = 0
    """From 0, where the best results match no better than unrelated ones, to 1."""
    notes: tuple[str, ...] = ()
    verdict: Verdict | None = None
    """None unless it was asked for and the model has loaded."""


def search(stores: Stores, text: str, k: int, stages: Stages, filter: Mapping[str, Any] | None = None) -> SearchResult:
    # 1. Apply the metadata filter.
    corpus, rows = current_corpus(stores), RowMatches()
    allowed = allowed_passages(corpus, filter)
    if not (allowed.any() or stages.table_rows):
        return SearchResult((), {}, rows)

    # 2. Analyse the query: its terms and, unless the model is still loading, its embedding.
    query = Query(corpus, text, allowed)
    wanted, stages = stages, _embed(stores, query, stages)
    notes = (_BY_KEYWORD,) if stages != wanted and allowed.any() else ()

    # 3. First-stage retrieval: dense, BM25, or both fused.
    passages = _first_stage(query, max(k, POOL_SIZE) if stages.multi_hop else k, stages)

    # 4. Multi-hop: rerank those passages, and add the ones that their entities link to.
    if stages.multi_hop and passages:
        passages = search_chains(query, list(passages), k, whole_chains=stages.whole_chains)

    # 5. Estimate whether the passages answer the question, which the router weighs against other tools.
    relevance = 0.0
    if stages.relevance:
        relevance = chain_relevance(stores, query, passages) if stages.dense else keyword_relevance(query, passages)

    # 6. Table rows: the indexed ones with the passages that they name, then a scan of tables too large to index.
    if stages.table_rows:
        rows, passages = rank_indexed_rows(stores, query, passages, k)
        rows = scan_unindexed_rows(stores, query, rows, relevance)

    verdict = judge(stores, query, list(passages), rows) if stages.relevance and stages.dense else None
    hits = _hits(query, passages, PROBABILITY_POWER if stages.multi_hop else 1)
    return SearchResult(hits, query.keywords.weights(), rows, max(relevance, rows.relevance), notes, verdict)


def _embed(stores: Stores, query: Query, stages: Stages) -> Stages:
    """Embed the query if the stages need that, and return the stages that can run."""
    try:
        if stages.dense:
            query.embed(stores.embedder)
    except StillLoadingError:
        if not stages.bm25:
            raise
        return replace(MODES["keyword"], relevance=stages.relevance)
    return stages


def _first_stage(query: Query, k: int, stages: Stages) -> ScoredPassages:
    if stages.multi_hop:
        rows, scores = query.candidates(k)
    elif stages.dense:
        # Fusion happens inside the vector search, with BM25 as each row's bonus, so neither list is cut before it.
        rows, scores = query.top_k(k) if stages.bm25 else query.nearest(k)
    else:
        bm25 = query.masked(query.keywords.bm25())
        rows = top_rows(bm25, k)
        rows = rows[bm25[rows] > 0]
        scores = bm25[rows]
    return dict(zip(rows.tolist(), map(ScoredPassage, scores.tolist()), strict=True))


def _hits(query: Query, passages: ScoredPassages, power: float) -> tuple[Hit, ...]:
    read = cache(query.corpus.passage)
    return tuple(
        Hit(
            read(row),
            found.score**power,
            tuple(read(earlier).id for earlier in found.via),
            analyzer=query.corpus.analyzer,
        )
        for row, found in passages.items()
    )

"""The `vector_search` tool: passages by meaning and by keyword and, for `ask`, the rows linked with them."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from sense_runtime.artifacts.stores import Stores
from sense_runtime.limits import Limit
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Evidence, Finding, Renderer, Signal
from sense_runtime.text.budget import clip
from sense_runtime.tools.protocol import DataTool, Question

if TYPE_CHECKING:
    from sense_runtime.retrieval.pipeline import SearchResult

# A passage is never as sure an answer as rows or paths are, and `ask` puts the surer evidence first.
_MAX_STRENGTH = 0.85
# What is about another company or year must not stop other tools from being tried.
_OFF_TARGET_STRENGTH = 0.45
_DEFAULT_HITS = 10


def _within_limit(k: int) -> int:
    Limit.HITS.check(k, f"k = {k}")
    return k


def capped(k: int) -> int:
    """Lower a default k to the limit. A k that the caller gave is refused instead, when it is validated."""
    return min(k, Limit.HITS.get())


HitCount = Annotated[int, Field(ge=1), AfterValidator(_within_limit)]
Filter = Annotated[
    dict[str, Any] | None,
    Field(description="Field (source, document or metadata) to a value, a list, or {gte, lte, prefix}."),
]


class SearchParams(Strict):
    query: Question
    k: HitCount = _DEFAULT_HITS
    filter: Filter = None
    mode: Literal["auto", "hybrid", "dense", "keyword"] = "auto"


class SearchOptions(Strict):
    k: int = Field(default=_DEFAULT_HITS, ge=1)
    """The passages that `ask` shows, beside those that complete a chain or come with a row."""


class VectorSearch(DataTool[SearchParams, "SearchResult"]):
    name = "vector_search"
    description = (
        "Search the documents by meaning and keyword; mode auto also follows the names in what it finds. "
        "Returns passages with ids for `read`, file and lines."
    )
    params = SearchParams
    signals = (Signal("explain", 2), Signal("define", 1))
    lexicon_weight = 0.5

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = SearchOptions.model_validate(dict(options))

    def bootstrap(self, stores: Stores) -> Iterable[str]:
        from sense_runtime.retrieval.lexicon import heading_phrases

        return heading_phrases(stores)

    def to_params(self, question: str) -> SearchParams:
        return SearchParams(query=question, k=capped(self._options.k))

    def run(self, stores: Stores, params: SearchParams) -> Finding["SearchResult"]:
        stores.model_loader.loading(in_background=True)
        from sense_runtime.retrieval.pipeline import ALL_STAGES, search
        from sense_runtime.routing.search_status import absence_notes, search_status

        result = search(stores, params.query, params.k, ALL_STAGES)
        status, strength = search_status(result), _MAX_STRENGTH * result.relevance
        if result.verdict and result.verdict.absent:
            strength = min(strength, _OFF_TARGET_STRENGTH)
        unsearched = result.notes + result.rows.unsearched
        return Finding(result, strength, unsearched=unsearched, status=status, absent=absence_notes(result))

    def curate(self, found: "SearchResult", budget: int) -> Evidence:
        from sense_runtime.routing.rendering.table_text import show_search_result

        return show_search_result(found, budget)

    def execute(self, stores: Stores, params: SearchParams) -> Renderer:
        if params.mode != "keyword":
            stores.model_loader.loading(in_background=True)
        from sense_runtime.retrieval.filters import filter_advice
        from sense_runtime.retrieval.ingested import current_corpus
        from sense_runtime.retrieval.pipeline import MODES, search
        from sense_runtime.routing.rendering.hits import show_hits

        result = search(stores, params.query, capped(params.k), MODES[params.mode], params.filter)
        if result.hits:
            return partial(show_hits, result.hits, result.term_weights, notes=result.notes)
        if not len(corpus := current_corpus(stores)):
            advice = "This pack has no documents. Call `describe` to see what it holds."
        else:
            remedy = filter_advice(corpus, params.filter) if params.filter else "Try other words, or mode 'auto'."
            advice = f"No passage matches. {remedy}"
        return lambda budget: Evidence(clip(advice, budget), data={"hits": []}, notes=(*result.notes, advice))

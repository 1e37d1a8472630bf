"""The `vector_search` tool: passages by meaning and by keyword and, for `ask`, the rows linked with them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from sense_runtime.artifacts.stores import Stores
from sense_runtime.limits import Limit
from sense_runtime.pack.base import Strict
from sense_runtime.routing.evidence import Evidence, Finding, Renderer, Signal
from sense_runtime.text.budget import clip
from sense_runtime.text.names import title_forms
from sense_runtime.text.words import words
from sense_runtime.tools.protocol import DataTool, Question

if TYPE_CHECKING:
    from sense_runtime.retrieval.table_text.ranking import Across

# A heading word draws questions here unless it is in so many headings that it says nothing of the subject...
_COMMONEST_SHARE = 0.5
# ...or, in a large corpus, in so few that it is more likely a stray name than one of its subjects.
_HEADINGS_PER_REQUIRED_USE = 5_000
# A passage is never as sure an answer as rows or paths are, and `ask` puts the surer evidence first.
_BEST_STRENGTH = 0.85
_DEFAULT_HITS = 10


def _within_limit(k: int) -> int:
    Limit.HITS.check(k, f"k = {k}")
    return k


def capped(k: int) -> int:
    """Only a k that the caller gave is refused. A default gives way to a lower limit."""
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


class VectorSearch(DataTool[SearchParams, "Across"]):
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
        passages = stores.documents.passages
        sections = set(zip(passages["document_row"].to_pylist(), passages["section"].to_pylist(), strict=True))
        headings = [*stores.documents.documents["title"].to_pylist(), *(section for _, section in sorted(sections))]
        uses: Counter[str] = Counter()
        spelling: dict[str, str] = {}
        for heading in headings:
            telling = {word.stem: word.text for word in words(heading) if not word.is_stop and not word.text.isdigit()}
            uses.update(telling.keys())
            spelling |= telling
        fewest = min(2, 1 + len(headings) // _HEADINGS_PER_REQUIRED_USE)
        most = max(3, _COMMONEST_SHARE * len(headings))
        titles = stores.documents.documents["title"].to_pylist()
        return [
            *(spelling[stem] for stem, count in uses.items() if fewest <= count <= most),
            *(name for title in titles for name in title_forms(title) if " " in name),
        ]

    def to_params(self, question: str) -> SearchParams:
        return SearchParams(query=question, k=capped(self._options.k))

    def run(self, stores: Stores, params: SearchParams) -> Finding["Across"]:
        from sense_runtime.models.embedding.loader import StillLoadingError
        from sense_runtime.retrieval.ranking import rank
        from sense_runtime.retrieval.table_text.ranking import Across, rank_across

        try:
            found = rank_across(stores, params.query, params.k)
        except StillLoadingError:
            ranking = rank(stores, params.query, params.k)
            return Finding(Across(ranking), _BEST_STRENGTH * ranking.relevance, unsearched=ranking.notes)
        return Finding(found, _BEST_STRENGTH * found.passages.relevance, unsearched=found.unsearched)

    def curate(self, found: "Across", budget: int) -> Evidence:
        from sense_runtime.routing.rendering.table_text import show_across

        shown = show_across(found, budget)
        return replace(shown, notes=(*found.passages.notes, *shown.notes))

    def execute(self, stores: Stores, params: SearchParams) -> Renderer:
        from sense_runtime.retrieval.filters import filter_advice
        from sense_runtime.retrieval.ingested import current_corpus
        from sense_runtime.retrieval.ranking import rank
        from sense_runtime.routing.rendering.hits import show_hits

        ranking = rank(stores, params.query, capped(params.k), params.mode, params.filter)
        if ranking.hits:
            return partial(show_hits, ranking.hits, ranking.term_weights, notes=ranking.notes)
        if not len(corpus := current_corpus(stores)):
            advice = "This pack has no documents. Call `describe` to see what it holds."
        else:
            remedy = filter_advice(corpus, params.filter) if params.filter else "Try other words, or mode 'auto'."
            advice = f"No passage matches. {remedy}"
        return lambda budget: Evidence(clip(advice, budget), data={"hits": []}, notes=(*ranking.notes, advice))

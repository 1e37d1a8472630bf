"""Recommends a navigation strategy for `sense_suggest`, from a query's wording and how its hits are spread."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from sense_runtime.kernels.reranking import mean_pairwise_cosine
from sense_runtime.navigation.query_parsing import find_cue, split_concepts
from sense_runtime.navigation.viewpoint import Viewpoint
from sense_runtime.retrieval.bm25 import Keywords
from sense_runtime.retrieval.query import Query
from sense_runtime.text.names import Span, is_written_as_name
from sense_runtime.text.question_forms import has_form
from sense_runtime.text.words import is_discriminative, phrase_key, terms

_HITS = 10
# A query of this many terms or fewer names a subject; a longer one describes what it seeks.
_MAX_SUBJECT_TERMS = 4
# Hits are scattered when they are less than this share of the way from unrelated passages to identical ones.
_SCATTERED = 0.12
_LONG_DOCUMENT = 3  # Passages.
# A passage that holds this IDF-weighted share of some words probably deals with them.
_COVERED = 0.7


@dataclass(frozen=True)
class Advice:
    strategy: Literal["direct", "intersection", "path", "zoom", "exploration"]
    reason: str
    calls: list[dict[str, Any]]


def advise(view: Viewpoint, query: Query, *, may_search: bool) -> Advice:
    text, names = query.text, _names(query)
    phrases = _collocations(query)
    concepts = split_concepts(text, [*names, *phrases])
    in_phrases = {at for phrase in phrases for at in range(*phrase)}
    wording = " ".join("," if at in in_phrases else word.text for at, word in enumerate(query.words))
    advice = _from_cue_words(text, wording, concepts) or _for_long_document(view, query, names)
    if advice := advice or _for_single_subject(view, query, concepts):
        return advice
    if not may_search:
        reason = "It describes what it seeks. Look, and if the best hit only leads on, move to it and look again."
        return Advice("direct", reason, [_call("sense_look", query=text)])
    reason = "It describes what it seeks, so one search that follows the names in its hits should find it."
    return Advice("direct", reason, [_call("vector_search", query=text)])


def _names(query: Query) -> dict[Span, int]:
    """The spans that are written as names and that a passage is about, each with the row of one such passage."""
    return {
        match.span: row
        for row, match in query.entity_matches.items()
        if match.whole and is_written_as_name(query.text, query.words, match.span)
    }


def _collocations(query: Query) -> list[Span]:
    """The pairs of content words that several hits also have, in which a cue word is no cue, as in `trade route`."""
    texts = [f" {phrase_key(query.corpus.passage(row).text)} " for row in query.top_k(_HITS)[0].tolist()]
    return [
        (at, at + 2)
        for at, pair in enumerate(pairwise(query.words))
        if all(map(is_discriminative, pair)) and sum(f" {pair[0].stem} {pair[1].stem} " in text for text in texts) > 1
    ]


def _from_cue_words(text: str, wording: str, concepts: list[str]) -> Advice | None:
    """`wording` is the part of the text in which cues count."""
    if 2 <= len(concepts) <= 5 and (cue := find_cue(wording, "intersection")):
        call = _call("sense_intersect", concepts=concepts)
        return Advice("intersection", f"'{cue}' asks for what several subjects share.", [call])
    if len(concepts) == 2 and (cue := find_cue(wording, "path")):
        call = _call("sense_path", start=concepts[0], end=concepts[1])
        return Advice("path", f"'{cue}' asks what leads from one subject to another.", [call])
    if cue := find_cue(wording, "exploration"):
        call = _call("sense_look", query=" ".join(concepts) or text, expand=True)
        return Advice("exploration", f"'{cue}' asks for breadth.", [call])
    return None


def _for_long_document(view: Viewpoint, query: Query, names: dict[Span, int]) -> Advice | None:
    """Multi-hop search sees few of a long document's links, so recommend an intersection, which sees them all."""
    if len(names) != 1:
        return None
    ((start, end), row), parts = next(iter(names.items())), query.words
    own = view.corpus.rows_of_document(row)
    name = query.text[parts[start].start : parts[end - 1].end]
    rest = " ".join(split_concepts(f"{query.text[: parts[start].start]}, {query.text[parts[end - 1].end :]}", []))
    if not rest or len(own) < _LONG_DOCUMENT or Keywords.of(view.corpus, rest).coverage()[own].max() >= _COVERED:
        return None
    calls = [_call("sense_focus", query=name, k=1), _call("sense_intersect", concepts=[name, rest])]
    return Advice("intersection", f"The document on '{name}' leaves the rest open, so see where the two meet.", calls)


def _for_single_subject(view: Viewpoint, query: Query, concepts: list[str]) -> Advice | None:
    subject = " ".join(concepts)
    if not 0 < len(set(terms(subject))) <= _MAX_SUBJECT_TERMS:
        return None
    zoom = [_call("sense_zoom", query=subject)]
    if cue := find_cue(query.text, "zoom"):
        return Advice("zoom", f"'{cue}' asks for the heart of one subject.", zoom)
    if len(concepts) > 1 or has_form(query.text, "question"):
        return None
    if _is_scattered(view.query(subject)):
        reason = "It names a subject whose hits are scattered, so it may have several senses."
        return Advice("exploration", reason, [_call("sense_look", query=subject, expand=True)])
    return Advice("zoom", "It names one subject, and its hits lie together.", zoom)


def _is_scattered(query: Query) -> bool:
    baseline = float(query.corpus.mean_vector @ query.corpus.mean_vector)
    together = mean_pairwise_cosine(query.corpus.vectors(query.top_k(_HITS)[0]))
    return together - baseline < _SCATTERED * (1 - baseline)


def _call(tool: str, **arguments: Any) -> dict[str, Any]:
    return {"tool": tool, "arguments": arguments}

"""Judges whether a path answers the whole question, since the best of the graph's paths may still be a wrong one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from sense_runtime.graph.planner.alignment import Aligner, Link, strongest
from sense_runtime.graph.planner.beam_search import BeamSearch, Parse
from sense_runtime.graph.planner.question_form import QuestionForm
from sense_runtime.graph.planner.weights import CONFIDENCE_WEIGHTS, Features, total
from sense_runtime.graph.store.adjacency import Ids
from sense_runtime.retrieval.linear_model import linear_score

# A word whose embedding is no nearer to its step than this is reported as not accounted for.
_MIN_SIMILARITY = 0.1
# Ends this near to what a question word wants are of that kind.
_SUITED = 0.4
# Under this, a guess is too faint for a sure answer.
_FAINT = 0.3


@dataclass(frozen=True)
class Candidate:
    parse: Parse
    ends: Ids
    """All of them, or a sample where they are thousands."""
    share: float
    """Its probability among the paths."""
    features: Features
    ignored: tuple[str, ...]
    guessed: tuple[str, ...]
    """The words that it accounts for by embedding alone."""
    is_faint: bool
    """Whether one of those is only faintly like what it was taken for."""
    is_whole: bool
    """False if it leaves out a name or asks what no path can give, so that its ends cannot be the answer."""

    @property
    def probability(self) -> float:
        """That its ends are the answer."""
        return self.is_whole / (1 + math.exp(-linear_score(self.features, CONFIDENCE_WEIGHTS)))


def judge(text: str, aligner: Aligner, search: BeamSearch, parse: Parse, share: float) -> Candidate:
    form, route, links = aligner.form, parse.route, _links(aligner, parse)
    named = {at for mention in route.mentions for at in mention.span}
    is_shared = parse.has_returned or len(route.mentions) > 1 or not route.start.nodes
    asked = {at: links.get(at, Link()) for at in form.content - named - (aligner.sharing if is_shared else set())}
    unmatched = {at for at, link in asked.items() if not link.match}
    ignored = {at for at in unmatched if asked[at].strength < _MIN_SIMILARITY}
    faint = {at for at in unmatched - ignored if asked[at].strength < _FAINT}
    focus, ranking = form.focus.intersection(asked), total(*parse.features)
    is_circumstance = form.wh_word is not None and form.has(form.wh_word, "circumstances") and aligner.near
    features = {
        "bias": 1.0,
        "rank": math.log(max(share, 1e-6)),
        "weak_words": sum(1 - link.strength for link in asked.values()),
        "weakest_step": min(_step_strengths(aligner, parse), default=1.0),
        "focus": min(search.focus_fit(parse).strength, max(asked[at].strength for at in focus)) if focus else 0.5,
        "wrong_kind": max(0.0, 1 - ranking["answer_type"] / _SUITED) if is_circumstance else 0.0,
        "empty": ranking["empty"],
    }
    is_whole = (
        form.unsupported <= named | {at for at, link in links.items() if link.match and link.match.is_exact}
        and unmatched.isdisjoint(aligner.names)
        # It stops short: nothing takes what is asked for, or a noun on the way, as in `Ann's tutor's town`.
        and not (focus and focus <= ignored)
        and not any(form.is_owned(route.start.span, at) for at in ignored | faint)
        # A name alone asks for no path.
        and (form.wh_word is not None or any(alignment.words for alignment in parse.alignments))
        # That there is nothing can only be said of a path whose every step was asked for.
        and not (parse.is_empty and parse.has_wordless)
        # A list that ignores a condition still holds the answer. A number does not.
        and not (ignored and (form.counts or form.superlative))
    )
    unsure = (
        tuple(dict.fromkeys(text[form.words[at].start : form.words[at].end] for at in sorted(positions)))
        for positions in (ignored, unmatched - ignored)
    )
    return Candidate(parse, search.nodes(route), share, features, next(unsure), next(unsure), bool(faint), is_whole)


def _links(aligner: Aligner, parse: Parse) -> dict[int, Link]:
    """How each word is accounted for."""
    form, route = aligner.form, parse.route
    links = {at: one for alignment in parse.alignments for at, one in alignment.words.items()}
    # A second word for the only step, as in `the author of the script for…`, leaves nothing out.
    relation = aligner.to_relation(route.patterns[-1].label.relation) if len(route.steps) == 1 else {}
    used = {link.match.keyword for link in links.values() if link.match}
    again = {at: relation[at] for at in form.focus - links.keys() if at in relation}
    links |= {at: link for at, link in again.items() if link.match and link.match.keyword not in used}
    trusted = () if route.end_type else _kinds(form, parse)
    return links | {at: strongest([links.get(at, Link()), Link(_FAINT)]) for at in trusted}


def _step_strengths(aligner: Aligner, parse: Parse) -> Iterator[float]:
    """A key, a condition and a step back need no word."""
    before = None
    for alignment, (pattern, source) in zip(parse.alignments, parse.route.steps, strict=True):
        if not (source or pattern.label.relation in aligner.known.keys or pattern.label.reversed() == before):
            yield max(alignment.relation.strength, alignment.target.strength)
        before = pattern.label


def _kinds(form: QuestionForm, parse: Parse) -> list[int]:
    """Without types, `boats` is taken on trust in `which boats did Ann build` and `who built the most boats`."""
    last = parse.alignments[-1]
    if not last.relation.match:
        return []
    if form.superlative:
        return [form.superlative.stop]
    is_asked = form.wh_word is not None and form.has(form.wh_word + 2, "doSupport") and max(form.content) in last.words
    return [(form.wh_word or 0) + 1] * is_asked

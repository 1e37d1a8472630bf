"""Shares a token budget among hits, a sentence at a time, by how much of the answer each token is likely to hold."""

import heapq
from collections.abc import Mapping, Sequence

from sense_runtime.retrieval.pipeline import PROBABILITY_POWER, Hit
from sense_runtime.text.budget import BYTES_PER_TOKEN, clip
from sense_runtime.text.excerpts import Excerpt, sentences_of

# Less text than this says too little to be worth its heading.
_MIN_TEXT_TOKENS = 24
# Probabilities are raised to this power, since a passage that is ranked low is more often right than they say.
_TEMPER = 0.7
_RANK_POWER = 0.3


def share_budget(
    hits: Sequence[Hit], headings: Sequence[str], term_weights: Mapping[str, float], budget: int, *, evenly: bool
) -> list[str]:
    """Return the texts of the first hits. Each step opens the next hit or lengthens one, whichever pays best."""
    best = max(hit.score for hit in hits)
    claims = [1.0 if evenly else _claim(hit.score / best if best > 0 else 1, rank) for rank, hit in enumerate(hits, 1)]
    room, excerpts, texts = budget * BYTES_PER_TOKEN, list[Excerpt](), list[str]()
    wordings: set[str] = set()
    # Each step has its negated gain per byte, its hit, the sentences that the hit had before it, and those after.
    steps: list[tuple[float, int, int, int, Excerpt]] = []

    def offer(number: int, excerpt: Excerpt, before: Excerpt | None) -> None:
        gain = claims[number] * (excerpt.value - (before.value if before else 0))
        cost = _size(excerpt.text) - (_size(before.text) if before else -_overhead(headings[number]))
        priority = -float("inf") if evenly and not before else -gain / max(cost, 1)
        heapq.heappush(steps, (priority, number, before.end - before.start if before else 0, excerpt.start, excerpt))

    offer(0, _excerpt(hits[0], term_weights, wordings), None)
    while steps:
        _, number, length, _, excerpt = heapq.heappop(steps)
        text, is_new = excerpt.text, not length
        if not is_new and length != excerpts[number].end - excerpts[number].start:
            continue
        available = room + (-_overhead(headings[number]) if is_new else _size(texts[number]))
        if is_new and evenly:
            available = min(available, max(available // (len(hits) - number), _MIN_TEXT_TOKENS * BYTES_PER_TOKEN))
        if _size(text) <= available:
            for longer in excerpt.longer():
                offer(number, longer, excerpt)
        elif is_new and available // BYTES_PER_TOKEN >= (_MIN_TEXT_TOKENS if number else 1):
            text = clip(text, available // BYTES_PER_TOKEN)
        else:
            continue
        room -= _size(text) + (_overhead(headings[number]) if is_new else -_size(texts[number]))
        excerpts[number : number + 1], texts[number : number + 1] = [excerpt], [text]
        if is_new and number + 1 < len(hits):
            wordings.update(
                filter(
                    None,
                    (sentence.wording for sentence in sentences_of(hits[number].passage.text, hits[number].analyzer)),
                )
            )
            offer(number + 1, _excerpt(hits[number + 1], term_weights, wordings), None)
    return texts


def _claim(relative_score: float, rank: int) -> float:
    return float(max(relative_score, 0) ** (_TEMPER / PROBABILITY_POWER) / rank**_RANK_POWER)


def _excerpt(hit: Hit, term_weights: Mapping[str, float], wordings: set[str]) -> Excerpt:
    # Words of the title and section hold for the whole passage, so they point to no one part of it...
    section = set(hit.analyzer.terms(hit.passage.section))
    heading_terms = section.union(hit.analyzer.terms(hit.passage.title))
    body_weights = {term: weight for term, weight in term_weights.items() if term not in heading_terms}
    # ...but a section on the very subject is best read from its start.
    head_start = sum(term_weights[term] for term in term_weights if term in section)
    return Excerpt.of(hit.passage.text, body_weights, head_start, wordings, hit.analyzer)


def _size(text: str) -> int:
    return len(text.encode())


def _overhead(heading: str) -> int:
    return _size(f"{heading}\n\n\n")

"""Shows ranked passages within a budget."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sense_runtime.retrieval.ranking import Hit
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.text.budget import ELLIPSIS, clip, count_tokens, counted
from sense_runtime.text.sentences import trim
from sense_runtime.text.words import terms

# Less text than this says too little to be worth its heading.
_LEAST_TEXT_TOKENS = 24
# The best hit takes what it needs. While others are waiting, a later one takes at most this share of what is left.
_MOST_FOR_ONE = 0.6
_TITLE_TOKENS = 20
_TABLE_HEADER = re.compile(r"^\|.*\n\|[-:| ]+\n", re.MULTILINE)


def show_hits(
    hits: Sequence[Hit],
    term_weights: Mapping[str, float],
    budget: int,
    *,
    evenly: bool = False,
    notes: Sequence[str] = (),
) -> Evidence:
    """The best hits whole, later ones trimmed to their telling part, and a count of the rest.

    With `evenly` the hits share alike, for a list whose last matters as much as its first.
    """
    headings = [_heading(hit) for hit in hits]
    costs = [count_tokens(f"{heading}\n{hit.passage.text}\n\n") for heading, hit in zip(headings, hits, strict=True)]
    left = budget if sum(costs) <= budget else budget - count_tokens(f"[{_left_out(len(hits), len(hits))}]")
    texts: list[str] = []
    for number, (heading, hit) in enumerate(zip(headings, hits, strict=True)):
        overhead = count_tokens(f"{heading}\n\n\n")
        share = max(int(left * _MOST_FOR_ONE), left - sum(costs[number + 1 :]))
        if evenly:
            fair = max(left // (len(hits) - number), left - sum(costs[number + 1 :]))
            share = min(left, max(fair, overhead + _LEAST_TEXT_TOKENS))
        elif not texts or left - share < overhead + _LEAST_TEXT_TOKENS:
            share = left
        if costs[number] <= share:
            texts.append(hit.passage.text)
        elif share - overhead >= (_LEAST_TEXT_TOKENS if texts else 1):
            texts.append(_trimmed(hit, term_weights, share - overhead))
        else:
            break
        left -= count_tokens(f"{heading}\n{texts[-1]}\n\n")
    blocks = [f"{heading}\n{text}" for heading, text in zip(headings, texts, strict=False)]
    cuts = [_left_out(len(hits) - len(texts), len(hits))] if len(texts) < len(hits) else []
    return Evidence(
        text=clip("\n\n".join([*blocks, *(f"[{note}]" for note in cuts)]), budget),
        citations=tuple(Citation(hit.passage.id, hit.passage.location) for hit in hits[: len(texts)]),
        data={"hits": [_as_json(hit, texts[number] if number < len(texts) else "") for number, hit in enumerate(hits)]},
        notes=(*notes, *cuts),
    )


def _trimmed(hit: Hit, term_weights: Mapping[str, float], budget: int) -> str:
    passage = hit.passage
    # Words of the title and section hold for the whole passage, so they point to no one part of it...
    section = set(terms(passage.section))
    named = section.union(terms(passage.title))
    sought = {term: weight for term, weight in term_weights.items() if term not in named}
    # ...but a section on the very subject is best read from its start.
    head_start = sum(term_weights[term] for term in term_weights if term in section)
    shown = trim(passage.text, sought, budget, head_start)
    header = _lost_header(passage.text, shown)
    if not header or 2 * count_tokens(header) > budget:
        return shown
    rows = trim(passage.text.partition(header)[2], sought, budget - count_tokens(header))
    return header + rows


def _lost_header(text: str, shown: str) -> str:
    """The header of the table among whose rows `shown` starts, without which they cannot be read."""
    first_line = shown.removeprefix(f"{ELLIPSIS} ").partition("\n")[0].removesuffix(ELLIPSIS).rstrip()
    start = text.find(first_line) if first_line.startswith("|") else 0
    above = [header for header in _TABLE_HEADER.finditer(text) if header.start() < start]
    return above[-1][0] if above and "\n\n" not in text[above[-1].start() : start] else ""


def _heading(hit: Hit) -> str:
    passage = hit.passage
    names = " > ".join(clip(name, _TITLE_TOKENS) for name in (passage.title, passage.section) if name)
    via = f"via [{hit.via[-1]}]" if hit.via else ""
    return " ".join(
        filter(None, [hit.reason and f"{hit.reason}:", f"[{passage.id}]", names, f"({passage.location})", via])
    )


def _left_out(count: int, total: int) -> str:
    return f"{count:,} of {counted(total, 'hit')} left out"


def _as_json(hit: Hit, shown: str) -> dict[str, Any]:
    passage = hit.passage
    return {
        "id": passage.id,
        "source": passage.source,
        "document": passage.document,
        "title": passage.title or passage.document,
        "section": passage.section,
        "text": shown,
        "location": passage.location,
        "score": round(hit.score, 4),
        "via": list(hit.via),
    } | ({"reason": hit.reason} if hit.reason else {})

"""Renders ranked passages within a token budget."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sense_runtime.retrieval.pipeline import Hit
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.text.budget import ELLIPSIS, clip, count_tokens, counted
from sense_runtime.text.sentences import best_snippet
from sense_runtime.text.words import terms

# Less text than this says too little to be worth its heading.
_MIN_TEXT_TOKENS = 24
# The best hit takes what it needs. While others are waiting, a later one takes at most this share of what is left.
_MAX_HIT_SHARE = 0.6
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
    """Show the best hits whole, trim later ones to a query-focused snippet, and count the rest.

    With `evenly` every hit gets an equal share, for a list whose last matters as much as its first.
    """
    headings = [_heading(hit) for hit in hits]
    costs = [count_tokens(f"{heading}\n{hit.passage.text}\n\n") for heading, hit in zip(headings, hits, strict=True)]
    remaining = budget if sum(costs) <= budget else budget - count_tokens(f"[{_left_out(len(hits), len(hits))}]")
    texts: list[str] = []
    for number, (heading, hit) in enumerate(zip(headings, hits, strict=True)):
        overhead = count_tokens(f"{heading}\n\n\n")
        share = max(int(remaining * _MAX_HIT_SHARE), remaining - sum(costs[number + 1 :]))
        if evenly:
            fair = max(remaining // (len(hits) - number), remaining - sum(costs[number + 1 :]))
            share = min(remaining, max(fair, overhead + _MIN_TEXT_TOKENS))
        elif not texts or remaining - share < overhead + _MIN_TEXT_TOKENS:
            share = remaining
        if costs[number] <= share:
            texts.append(hit.passage.text)
        elif share - overhead >= (_MIN_TEXT_TOKENS if texts else 1):
            texts.append(_snippet(hit, term_weights, share - overhead))
        else:
            break
        remaining -= count_tokens(f"{heading}\n{texts[-1]}\n\n")
    blocks = [f"{heading}\n{text}" for heading, text in zip(headings, texts, strict=False)]
    cuts = [_left_out(len(hits) - len(texts), len(hits))] if len(texts) < len(hits) else []
    return Evidence(
        text=clip("\n\n".join([*blocks, *(f"[{note}]" for note in cuts)]), budget),
        citations=tuple(Citation(hit.passage.id, hit.passage.location) for hit in hits[: len(texts)]),
        data={"hits": [_as_json(hit, texts[number] if number < len(texts) else "") for number, hit in enumerate(hits)]},
        notes=(*notes, *cuts),
    )


def _snippet(hit: Hit, term_weights: Mapping[str, float], budget: int) -> str:
    passage = hit.passage
    # Words of the title and section hold for the whole passage, so they point to no one part of it...
    section = set(terms(passage.section))
    heading_terms = section.union(terms(passage.title))
    body_weights = {term: weight for term, weight in term_weights.items() if term not in heading_terms}
    # ...but a section on the very subject is best read from its start.
    head_start = sum(term_weights[term] for term in term_weights if term in section)
    shown = best_snippet(passage.text, body_weights, budget, head_start)
    header = _missing_table_header(passage.text, shown)
    if not header or 2 * count_tokens(header) > budget:
        return shown
    rows = best_snippet(passage.text.partition(header)[2], body_weights, budget - count_tokens(header))
    return header + rows


def _missing_table_header(text: str, shown: str) -> str:
    """If `shown` starts inside a Markdown table, return the table's header, which its rows need."""
    first_line = shown.removeprefix(f"{ELLIPSIS} ").partition("\n")[0].removesuffix(ELLIPSIS).rstrip()
    start = text.find(first_line) if first_line.startswith("|") else 0
    above = [header for header in _TABLE_HEADER.finditer(text) if header.start() < start]
    return above[-1][0] if above and "\n\n" not in text[above[-1].start() : start] else ""


def _heading(hit: Hit) -> str:
    passage = hit.passage
    names = " > ".join(clip(name, _TITLE_TOKENS) for name in (passage.title, passage.section) if name)
    via = f"via [{hit.via[-1]}]" if hit.via else ""
    parts = [hit.reason and f"{hit.reason}:", f"[{passage.id}]", names, f"({passage.location})", via]
    return " ".join(filter(None, parts))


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

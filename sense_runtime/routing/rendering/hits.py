"""Renders ranked passages within a token budget."""

from collections.abc import Mapping, Sequence
from typing import Any

from sense_runtime.retrieval.pipeline import Hit
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.routing.rendering.hit_budget import share_budget
from sense_runtime.text.budget import clip, count_tokens, counted, heading_path

_TITLE_TOKENS = 20


def show_hits(
    hits: Sequence[Hit],
    term_weights: Mapping[str, float],
    budget: int,
    *,
    evenly: bool = False,
    notes: Sequence[str] = (),
) -> Evidence:
    """Show the first hits, each whole or as an excerpt, and count the rest.

    With `evenly` every hit has the same claim to the budget, for a list whose last matters as much as its first.
    """
    headings = [_heading(hit) for hit in hits]
    texts = [hit.passage.text for hit in hits]
    if count_tokens("\n\n".join(map("{}\n{}".format, headings, texts))) > budget:
        room = budget - count_tokens(f"[{_left_out(len(hits), len(hits))}]")
        texts = share_budget(hits, headings, term_weights, room, evenly=evenly)
    blocks = [f"{heading}\n{text}" for heading, text in zip(headings, texts, strict=False)]
    cuts = [_left_out(len(hits) - len(texts), len(hits))] if len(texts) < len(hits) else []
    return Evidence(
        text=clip("\n\n".join([*blocks, *(f"[{note}]" for note in cuts)]), budget),
        citations=tuple(Citation(hit.passage.id, hit.passage.location) for hit in hits[: len(texts)]),
        data={"hits": [_as_json(hit, texts[number] if number < len(texts) else "") for number, hit in enumerate(hits)]},
        notes=(*notes, *cuts),
    )


def _heading(hit: Hit) -> str:
    passage = hit.passage
    section = heading_path(passage.section.split(" > "), _TITLE_TOKENS)
    names = " > ".join(filter(None, [clip(passage.title, _TITLE_TOKENS), section]))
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

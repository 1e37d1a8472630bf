"""Renders lists of lines within a token budget, and says how many were left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from sense_runtime.routing.evidence import Evidence
from sense_runtime.text.budget import clip, counted, max_that_fit


@dataclass(frozen=True)
class Listing:
    """A named list. Each item is a line of text and its JSON value."""

    name: str
    items: Sequence[tuple[str, Any]]

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")


def show_listings(heading: str, listings: Sequence[Listing], data: dict[str, Any], budget: int) -> Evidence:
    """Take items from the lists round-robin, so that a tight budget shows something of each."""
    turns = [
        listing.name
        for items in zip_longest(*(listing.items for listing in listings))
        for listing, item in zip(listings, items, strict=True)
        if item is not None
    ]

    def notes(shown: Counter[str]) -> list[str]:
        cuts = [
            (f"{left_out:,} of " if shown[listing.name] else "") + f"{len(listing.items):,} {listing.title}"
            for listing in listings
            if (left_out := len(listing.items) - shown[listing.name])
        ]
        return [f"{', '.join(cuts)} left out"] if cuts else []

    def render(count: int) -> str:
        shown = Counter(turns[:count])
        lines = [heading]
        for listing in (listing for listing in listings if shown[listing.name]):
            lines.append(f"{listing.title.capitalize()}:")
            lines += [f"  {line}" for line, _ in listing.items[: shown[listing.name]]]
        return "\n".join([*lines, *(f"[{note}]" for note in notes(shown))])

    count = max_that_fit(len(turns), render, budget)
    shown = Counter(turns[:count])
    lists = {listing.name: [value for _, value in listing.items[: shown[listing.name]]] for listing in listings}
    data = data | lists | {"truncated": count < len(turns)}
    return Evidence(clip(render(count), budget), data=data, notes=tuple(notes(shown)))


def show_lines(heading: str, noun: str, lines: list[str], items: dict[str, list[Any]], budget: int) -> Evidence:
    """Show the heading and as many lines as fit. The lists in `items` parallel `lines`, and are cut alike."""

    def notes(count: int) -> tuple[str, ...]:
        return (f"{len(lines) - count:,} of {counted(len(lines), noun)} left out",) if count < len(lines) else ()

    def render(count: int) -> str:
        return "\n".join([heading, *lines[:count], *(f"[{note}]" for note in notes(count))])

    shown = max_that_fit(len(lines), render, budget)
    data = {key: values[:shown] for key, values in items.items()}
    return Evidence(clip(render(shown), budget), data=data, notes=notes(shown))

"""Token budgets. A token is counted as four bytes of UTF-8, so a count never depends on a model."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

BYTES_PER_TOKEN = 4
ELLIPSIS = "…"


def count_tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def clip(text: str, budget: int) -> str:
    """`text` within `budget` tokens: whole, or cut at a space where one is near and marked as cut."""
    if count_tokens(text) <= budget:
        return text
    room = budget * BYTES_PER_TOKEN - len(ELLIPSIS.encode())
    if room < 0:
        return ""
    kept = text.encode()[:room].decode(errors="ignore")
    space = max(kept.rfind(" "), kept.rfind("\n"))
    return (kept[:space] if space > len(kept) * 0.7 else kept).rstrip() + ELLIPSIS


def heading_path(headings: Sequence[str], budget: int, titles: Sequence[str] = ()) -> str:
    """The titles and headings within `budget` tokens. The nearest say most, so the outer headings give way first."""
    choices = [" > ".join([*titles, *headings[first:]]) for first in range(max(1, len(headings)))]
    return next((one for one in choices if count_tokens(one) <= budget), clip(choices[-1], budget))


def max_that_fit(count: int, render: Callable[[int], str], budget: int) -> int:
    """The largest n up to `count` for which `render(n)` fits the budget, or 0."""
    # Tried first, because showing everything drops the note on what was left out and can be the shorter text.
    if count_tokens(render(count)) <= budget:
        return count
    return bisect_right(range(1, count), budget, key=lambda shown: count_tokens(render(shown)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"

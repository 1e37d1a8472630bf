"""Errors whose message is written for the user or the agent, and shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_CHOICES_SHOWN = 12


class SenseError(Exception):
    """A failure with a known cause. The message names the thing, the cause and the next step."""


class LimitError(SenseError):
    """A request past one of the stated limits."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name or, when none is near, lists the choices."""
    choices = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), choices, n=1):
        return f"Did you mean '{choices[nearest[0]]}'?"
    if not choices:
        return "There are none."
    listed = sorted(choices.values())
    rest = f" and {len(listed) - _CHOICES_SHOWN} more" if len(listed) > _CHOICES_SHOWN else ""
    return f"Choose from: {', '.join(listed[:_CHOICES_SHOWN])}{rest}."


def repair_advice(pack: str) -> str:
    return f"Repair it with: sense build {pack} (or sense pull, if it came from a remote)"

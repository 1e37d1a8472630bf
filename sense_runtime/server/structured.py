"""Fits a result's structured content to the budget, since some clients show the model that and not the text."""

import json
from typing import Any

from sense_runtime.engine.result import Reply
from sense_runtime.routing.notes import TRUNCATION_NOTE, shorten_notes
from sense_runtime.text.budget import BYTES_PER_TOKEN, clip, count_tokens

# JavaScript reads a JSON number as a double, which holds no larger integer exactly.
_LARGEST_EXACT = 2**53 - 1
# The keys alone can outgrow a smaller budget, and a result without them would break its readers.
_LEAST_BUDGET = 100
# With less than this share of the budget for the evidence itself, the fields around it are cut instead.
_LEAST_EVIDENCE_SHARE = 0.25
# Hits whose text is left out are still listed, as pointers for `read`, while they take no more than this share.
_POINTERS_SHARE = 0.3
# The search for the most evidence that fits ends within this share of the budget.
_PRECISION = 0.04
_LONGEST_NAME = 40
_NEVER_CUT = ("notes", "build", "session")


def structured_content(reply: Reply) -> dict[str, Any]:
    """JSON is wordier than the text, so the tool renders its evidence again, for the largest budget whose JSON fits."""
    budget = max(reply.budget, _LEAST_BUDGET)
    fitting: dict[str, Any] | None = None
    low, high = max(1, int(reply.budget * _LEAST_EVIDENCE_SHARE)), reply.budget
    room = high
    while True:
        content = _for_clients(reply.data_within(room), budget)
        size = _tokens(content)
        if size <= budget:
            fitting, low = content, room + 1
        else:
            high = room - 1
        if low > high or (fitting and high - low < budget * _PRECISION):
            return fitting or _pruned(content, budget)
        # Size grows about in proportion to room. The bounds make each step cut a quarter of the interval at least.
        margin = (high - low) // 4
        room = min(max(room * budget // size, low + margin), high - margin)


def _for_clients(data: dict[str, Any], budget: int) -> dict[str, Any]:
    content: dict[str, Any] = _with_exact_integers(data) | {"notes": shorten_notes(data["notes"], budget)}
    shown: dict[str, Any] = _without_pointers(content)
    size = _tokens(content)
    return shown if size > budget and size - _tokens(shown) > budget * _POINTERS_SHARE else content


def _with_exact_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_exact_integers(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_with_exact_integers(inner) for inner in value]
    return str(value) if isinstance(value, int) and abs(value) > _LARGEST_EXACT else value


def _without_pointers(content: dict[str, Any]) -> dict[str, Any]:
    if isinstance(steps := content.get("steps"), list) and all(isinstance(step, dict) for step in steps):
        return content | {"steps": [_without_pointers(step) for step in steps]}
    if isinstance(hits := content.get("hits"), list):
        return content | {"hits": [hit for hit in hits if not (isinstance(hit, dict) and hit.get("text") == "")]}
    return content


def _pruned(content: dict[str, Any], budget: int) -> dict[str, Any]:
    """For what no smaller budget shortens, such as a long statement or a plug-in's data: cuts the largest fields."""
    content = content | {"notes": shorten_notes([*content["notes"], TRUNCATION_NOTE], budget)}
    if "truncated" in content:
        content["truncated"] = True
    while (excess := _tokens(content) - budget) > 0 and (keys := [key for key in content if key not in _NEVER_CUT]):
        largest = max(keys, key=lambda key: _weight(content[key]))
        if _weight(content[largest]):
            content[largest] = _smaller(content[largest], excess)
        else:
            del content[keys[-1]]
    return content


def _weight(value: Any) -> int:
    """How much there is to cut. A part of an id or a date would be another one."""
    is_prose = isinstance(value, str) and (" " in value or len(value) > _LONGEST_NAME)
    return _tokens(value) if is_prose or (value and isinstance(value, list | dict)) else 0


def _smaller(value: str | list[Any] | dict[str, Any], excess: int) -> Any:
    """Less by `excess` tokens, or by half if that is less. An item of a list goes whole, so that none is altered."""
    size = _tokens(value)
    share = 1 - min(excess / size, 0.5)
    if isinstance(value, str):
        return clip(value, min(int(count_tokens(value) * share), count_tokens(value) - 1))
    if isinstance(value, list):
        return value[: int(len(value) * share)]
    largest = max(value, key=lambda key: _weight(value[key]))
    if 2 * _weight(value[largest]) > size:
        return value | {largest: _smaller(value[largest], excess)}
    return dict(list(value.items())[: int(len(value) * share)])


def _tokens(value: Any) -> int:
    return -(-len(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")) // BYTES_PER_TOKEN)

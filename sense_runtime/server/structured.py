"""Fits a result's structured content to the budget, since some clients show the model that and not the text."""

import json
from typing import Any

from sense_runtime.engine.result import Reply
from sense_runtime.routing.notes import TRUNCATION_NOTE, shorten_notes
from sense_runtime.text.budget import BYTES_PER_TOKEN, clip, count_tokens

# JavaScript reads a JSON number as a double, which holds no larger integer exactly.
_MAX_SAFE_INTEGER = 2**53 - 1
# The keys alone can outgrow a smaller budget, and a result without them would break its readers.
_MIN_BUDGET = 100
# With less than this share of the budget for the evidence itself, the fields around it are cut instead.
_MIN_EVIDENCE_SHARE = 0.25
# Hits whose text is left out are still listed, as pointers for `read`, while they take no more than this share.
_POINTERS_SHARE = 0.3
# The search for the most evidence that fits ends within this share of the budget.
_PRECISION = 0.04
_MAX_NAME_CHARS = 40
_NEVER_CUT = ("status", "notes", "build", "session")


def structured_content(reply: Reply) -> dict[str, Any]:
    """JSON is wordier than the text, so the tool renders its evidence again, for the largest budget whose JSON fits."""
    budget = max(reply.budget, _MIN_BUDGET)
    fitting: dict[str, Any] | None = None
    low, high = max(1, int(reply.budget * _MIN_EVIDENCE_SHARE)), reply.budget
    trial = high
    while True:
        content = _for_clients(reply.data_within(trial), budget)
        size = _tokens(content)
        if size <= budget:
            fitting, low = content, trial + 1
        else:
            high = trial - 1
        if low > high or (fitting and high - low < budget * _PRECISION):
            return fitting or _pruned(content, budget)
        # Interpolation search, bounded so that each round removes at least a quarter of the interval.
        margin = (high - low) // 4
        trial = min(max(trial * budget // size, low + margin), high - margin)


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
    return str(value) if isinstance(value, int) and abs(value) > _MAX_SAFE_INTEGER else value


def _without_pointers(content: dict[str, Any]) -> dict[str, Any]:
    if isinstance(steps := content.get("steps"), list) and all(isinstance(step, dict) for step in steps):
        return content | {"steps": [_without_pointers(step) for step in steps]}
    if isinstance(hits := content.get("hits"), list):
        return content | {"hits": [hit for hit in hits if not (isinstance(hit, dict) and hit.get("text") == "")]}
    return content


def _pruned(content: dict[str, Any], budget: int) -> dict[str, Any]:
    """Cut the largest fields of content that no smaller budget shortens, such as a long SQL statement."""
    content = content | {"notes": shorten_notes([*content["notes"], TRUNCATION_NOTE], budget)}
    if "truncated" in content:
        content["truncated"] = True
    while (excess := _tokens(content) - budget) > 0 and (keys := [key for key in content if key not in _NEVER_CUT]):
        largest = max(keys, key=lambda key: _cuttable_tokens(content[key]))
        if _cuttable_tokens(content[largest]):
            content[largest] = _smaller(content[largest], excess)
        else:
            del content[keys[-1]]
    return content


def _cuttable_tokens(value: Any) -> int:
    """The tokens that can be cut from a value. Ids and dates have none, since a part of one would be another."""
    is_prose = isinstance(value, str) and (" " in value or len(value) > _MAX_NAME_CHARS)
    return _tokens(value) if is_prose or (value and isinstance(value, list | dict)) else 0


def _smaller(value: str | list[Any] | dict[str, Any], excess: int) -> Any:
    """Shrink a value by `excess` tokens, or by half if that is less. List items are dropped whole, never altered."""
    size = _tokens(value)
    share = 1 - min(excess / size, 0.5)
    if isinstance(value, str):
        return clip(value, min(int(count_tokens(value) * share), count_tokens(value) - 1))
    if isinstance(value, list):
        return value[: int(len(value) * share)]
    largest = max(value, key=lambda key: _cuttable_tokens(value[key]))
    if 2 * _cuttable_tokens(value[largest]) > size:
        return value | {largest: _smaller(value[largest], excess)}
    return dict(list(value.items())[: int(len(value) * share)])


def _tokens(value: Any) -> int:
    return -(-len(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")) // BYTES_PER_TOKEN)

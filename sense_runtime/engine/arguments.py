"""Validates a tool call's arguments, and gives their JSON Schema to clients."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from sense_runtime.errors import SenseError, suggest
from sense_runtime.limits import DEFAULT_BUDGET, Limit
from sense_runtime.pack.base import Strict, explain
from sense_runtime.text.words import well_formed
from sense_runtime.tools.protocol import Tool


class CommonArguments(Strict):
    budget: int = DEFAULT_BUDGET
    """Most tokens to return."""
    pack: str | None = None

    @field_validator("budget", mode="before")
    @classmethod
    def _reject_booleans(cls, budget: Any) -> Any:
        if isinstance(budget, bool):  # It would pass as 1 or 0.
            raise ValueError("must be a number of tokens")
        return budget


def parse_arguments(tool: Tool[Any], arguments: Mapping[str, Any]) -> tuple[BaseModel, CommonArguments]:
    properties = input_schema(tool)["properties"]
    for name in arguments:
        if name not in properties:
            raise SenseError(f"{tool.name} has no argument '{well_formed(name)}'. {suggest(name, properties)}")
    # Some clients send null for every argument that they leave out.
    given = {
        name: _cleaned(_decoded(value, properties[name])) for name, value in arguments.items() if value is not None
    }
    try:
        common = CommonArguments(**{name: given.pop(name) for name in CommonArguments.model_fields if name in given})
        params = tool.params.model_validate(given)
    except ValidationError as error:
        raise SenseError(f"The arguments of {tool.name} are not valid: {explain(error)}.") from None
    if common.budget < 1:
        raise SenseError("budget must be at least 1 token.")
    if "budget" in common.model_fields_set:
        Limit.BUDGET_TOKENS.check(common.budget, f"A budget of {common.budget:,} tokens")
    return params, common.model_copy(update={"budget": min(common.budget, Limit.BUDGET_TOKENS.get())})


def input_schema(tool: Tool[Any]) -> dict[str, Any]:
    """The JSON Schema of a tool's arguments, without what costs a model tokens and tells it nothing."""
    params: type = tool.params
    return _schema_of(params)


@cache
def _schema_of(params: type[BaseModel]) -> dict[str, Any]:
    for model in params, CommonArguments:
        model.model_rebuild()  # Unlike `model_json_schema`, this waits for a thread that is building the model.
    schema = params.model_json_schema()
    schema["properties"] = schema["properties"] | CommonArguments.model_json_schema()["properties"]
    schema.pop("description", None)
    return _compact(schema) | {"additionalProperties": False}


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in schema.items() if key != "title" and value is not None}
    choices = [choice for choice in kept.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) == 1:
        del kept["anyOf"]
        kept |= choices[0]
    for key in {"properties", "$defs"}.intersection(kept):
        kept[key] = {name: _compact(inner) for name, inner in kept[key].items()}
    return kept


def _decoded(value: Any, schema: dict[str, Any]) -> Any:
    """Some clients send an object or an array as a JSON string."""
    if isinstance(value, str) and (schema.get("type") in ("object", "array") or "$ref" in schema):
        with suppress(ValueError, RecursionError):
            if isinstance(decoded := json.loads(value), dict | list):
                return decoded
    return value


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    try:
        return json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
    except (TypeError, ValueError, RecursionError) as error:
        raise SenseError(f"An argument is not a JSON value: {error}.") from None

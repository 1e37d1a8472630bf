"""Pydantic base classes for the files that users write, and readable messages for their validation errors."""

import inspect
import re
import sys
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from sense_runtime.errors import suggest

# The line that ends a signature is matched too, so that no parameter passes for a field.
_CLASS_FIELD_OR_DOCSTRING = re.compile(
    r'^(?:class (?P<model>\w+)|    (?P<field>\w+): |\) ->|    """(?P<docstring>.*?)""")', re.MULTILINE | re.DOTALL
)


class Strict(BaseModel):
    """Refuses an unknown key, and suggests the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """Describe each field by its docstring. `use_attribute_docstrings` would parse the source at every import."""
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, field in cls.model_fields.items():
            owner = next(base for base in cls.__mro__ if name in inspect.get_annotations(base))
            if docstring := _attribute_docstrings(owner.__module__).get((owner.__name__, name)):
                properties.get(field.alias or name, {}).setdefault("description", docstring)
        return schema

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config.get("extra") == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise ValueError(f"unknown key '{key}'. {suggest(str(key), known)}")
        return data


class Spec(Strict):
    """Part of a JSON file whose keys are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True)


@cache
def _attribute_docstrings(module: str) -> dict[tuple[str, str], str]:
    """The string that follows each field of the module's classes, by the names of the class and the field.

    `ast.parse` is no use here: in early releases of Python 3.11 and 3.12 it fails if another thread is parsing too.
    """
    found, model, field = {}, "", ""
    for line in _CLASS_FIELD_OR_DOCSTRING.finditer(inspect.getsource(sys.modules[module])):
        if line["docstring"] and field:
            found[model, field] = inspect.cleandoc(line["docstring"])
        model = line["model"] or model
        field = line["field"] or ""
    return found


def check_format_version(data: Any, newest: int) -> Any:
    """Refuses a file from a later Sense. Call it before keys are validated, since such a file may have new ones."""
    if isinstance(data, dict) and isinstance(found := data.get("format"), int) and found > newest:
        raise ValueError(f"it has format {found}, and this Sense reads up to {newest}. Upgrade Sense.")
    return data


def explain(error: ValidationError) -> str:
    """Lists each validation error with its key path. Values are left out, since one may be a secret."""
    problems = []
    for problem in error.errors():
        # Parts in angle brackets are the tags of unions, which the user never wrote.
        path = ".".join(str(part) for part in problem["loc"] if not str(part).startswith(("<", "[key]")))
        message = "is required" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{path}: {message}" if path else message)
    return "; ".join(dict.fromkeys(problems))

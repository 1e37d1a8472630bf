"""The base of every model of a file that users write, and plain words for its validation errors."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from sense_runtime.errors import suggest


class Strict(BaseModel):
    """Refuses an unknown key, and suggests the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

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


def of_known_format(data: Any, newest: int) -> Any:
    """Call it before any key is checked, since a later format may have keys that are unknown here."""
    if isinstance(data, dict) and isinstance(found := data.get("format"), int) and found > newest:
        raise ValueError(f"it has format {found}, and this Sense reads up to {newest}. Upgrade Sense.")
    return data


def explain(error: ValidationError) -> str:
    """Each fault and its place. Values are left out, since one may be a secret."""
    faults = []
    for fault in error.errors():
        # Parts in angle brackets are the tags of unions, which the user never wrote.
        place = ".".join(str(part) for part in fault["loc"] if not str(part).startswith(("<", "[key]")))
        message = "is required" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(dict.fromkeys(faults))

"""What a call returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    text: str
    """For a model or a person, within the budget."""
    data: dict[str, Any]
    """The same evidence as JSON values, with the `build` id."""

"""Parses a Markdown file's YAML or TOML front matter into metadata that searches can filter by."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from datetime import date, time
from typing import Any

import yaml

from sense_runtime.text.words import well_formed

_YAML = re.compile(r"\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)\n\+\+\+[ \t]*(?:\n|\Z)", re.DOTALL)
_FIRST_KEY = re.compile(r"(?:\s*+#.*\n)*\s*+[\w\"'][^:\n]{0,40}:(?:\s|$)")
_MAX_GROWTH = 20
_SPARE_CHARS = 10_000
# Python refuses to print an integer of over 4,300 digits.
_MAX_INTEGER_BITS = 10_000


def front_matter(text: str, note: Callable[[str], None]) -> tuple[dict[str, Any], int]:
    """Returns the fields, and the offset of the text after them."""
    if match := _TOML.match(text):
        language = "TOML"
    elif (match := _YAML.match(text)) and _FIRST_KEY.match(match[1]):
        language = "YAML"
    else:
        return {}, 0
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        # These leave values as text; YAML's own guesses turn `NO` into false, and both turn `1.10` into 1.1.
        fields = (
            tomllib.loads(match[1], parse_float=str) if language == "TOML" else yaml.load(match[1], yaml.BaseLoader)
        )
        if isinstance(fields, dict):
            titles = [fields.pop(key) for key in list(fields) if key.lower() == "title"]
            title = {"title": well_formed(titles[0])} if titles and isinstance(titles[0], str) else {}
            expander = _AliasExpander(_SPARE_CHARS + _MAX_GROWTH * len(match[1]))
            fields = expander.to_json(fields)
            if expander.remaining < 0:
                note(f"aliases make its front matter over {_MAX_GROWTH} times as long, so only its title is read")
                return title, match.end()
            return fields | title, match.end()
    note(f"its front matter is not valid {language}, so it is read as part of the text")
    return {}, 0


class _AliasExpander:
    """Expands YAML aliases up to a size limit, since a few lines can otherwise make a value of any size."""

    def __init__(self, remaining: int) -> None:
        self.remaining = remaining
        """The characters left, with each value counting as one more. Once it is below zero, values are null."""
        self._nested: set[int] = set()

    def to_json(self, value: Any) -> Any:
        """Converts a value to JSON types. A nested container is expanded only once, since it may contain itself."""
        self.remaining -= 1 + (len(value) if isinstance(value, str) else 0)
        if self.remaining < 0:
            return None
        if isinstance(value, dict | list):
            if any(isinstance(part, dict | list) for part in (value.values() if isinstance(value, dict) else value)):
                if id(value) in self._nested:
                    return None
                self._nested.add(id(value))
            if isinstance(value, list):
                return [self.to_json(item) for item in value]
            self.remaining -= sum(map(len, value))
            return {well_formed(key): self.to_json(item) for key, item in value.items()}
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS:
            raise ValueError("too large an integer")
        return _typed(value) if isinstance(value, str) else value


def _typed(value: str) -> Any:
    """Parses a number or a boolean, but only if it would be written back exactly as it stands."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?|true|false", value, re.ASCII):
        parsed = json.loads(value)
        if json.dumps(parsed) == value:
            return parsed
    return well_formed(value)

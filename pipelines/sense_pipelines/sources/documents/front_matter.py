"""The front matter of a Markdown file, in YAML or TOML, as fields to filter by."""

import json
import re
import tomllib
from collections.abc import Callable
from datetime import date, time
from typing import Any

import yaml

from sense_runtime.text.words import well_formed

_YAML = re.compile(r"\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)\n\+\+\+[ \t]*(?:\n|\Z)", re.DOTALL)
_FIRST_KEY = re.compile(r"(?:\s*#.*\n)*\s*[\w\"'][^:\n]{0,40}:(?:\s|$)")


def front_matter(text: str, note: Callable[[str], None]) -> tuple[dict[str, Any], int]:
    """Its fields, and where the text after it starts."""
    if match := _TOML.match(text):
        language = "TOML"
    elif (match := _YAML.match(text)) and _FIRST_KEY.match(match[1]):
        language = "YAML"
    else:
        return {}, 0
    try:
        # These leave values as text; YAML's own guesses turn `NO` into false, and both turn `1.10` into 1.1.
        fields = (
            tomllib.loads(match[1], parse_float=str) if language == "TOML" else yaml.load(match[1], yaml.BaseLoader)
        )
        if isinstance(fields, dict):
            titles = [fields.pop(key) for key in list(fields) if key.lower() == "title"]
            title = {"title": well_formed(titles[0])} if titles and isinstance(titles[0], str) else {}
            return _plain(fields, set()) | title, match.end()
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        pass
    note(f"its front matter is not valid {language}, so it is read as part of the text")
    return {}, 0


def _plain(value: Any, nested: set[int]) -> Any:
    """As JSON can hold it. Aliases of aliases can grow without bound, so what has parts with parts is kept once."""
    if isinstance(value, dict | list):
        if any(isinstance(part, dict | list) for part in (value.values() if isinstance(value, dict) else value)):
            if id(value) in nested:
                return None
            nested.add(id(value))
        if isinstance(value, list):
            return [_plain(item, nested) for item in value]
        return {well_formed(key): _plain(item, nested) for key, item in value.items()}
    if isinstance(value, date | time):
        return value.isoformat()
    return _typed(value) if isinstance(value, str) else value


def _typed(value: str) -> Any:
    """A number or a truth value, where that would be written back just as it stands."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?|true|false", value, re.ASCII):
        parsed = json.loads(value)
        if json.dumps(parsed) == value:
            return parsed
    return well_formed(value)

"""The English wording lists in wording.json."""

import json
from functools import cache
from importlib.resources import files


@cache
def word_list(name: str) -> tuple[str, ...]:
    return tuple(json.loads((files("sense_pipelines.sources") / "word_lists.json").read_bytes())[name])

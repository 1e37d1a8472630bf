"""The English wording lists in wording.json."""

import json
from functools import cache
from importlib.resources import files


@cache
def wording(name: str) -> tuple[str, ...]:
    return tuple(json.loads((files("sense_pipelines.sources.files") / "wording.json").read_bytes())[name])

"""The Jinja environment. Every value is escaped, and no template or filter marks one as safe."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse, Response

from sense_runtime.hashing import hash_file, hash_value
from sense_runtime.text.budget import counted
from sense_runtime.text.numbers import figure
from sense_runtime.text.words import well_formed

STATIC_FOLDER = Path(__file__).with_name("static")
# The address changes with the files, so a browser may keep them for good. No pack's name begins with a hyphen.
STATIC_URL = f"/-/static-{hash_value([hash_file(file) for file in sorted(STATIC_FOLDER.iterdir())])[:10]}"
_AGES = ((86_400, "day"), (3_600, "hour"), (60, "minute"))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _ago(moment: datetime) -> str:
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    return next((f"{counted(seconds // size, unit)} ago" for size, unit in _AGES if seconds >= size), "just now")


_environment = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.globals["static"] = STATIC_URL
_environment.filters |= {"ago": _ago, "as_text": as_text, "counted": counted, "figure": figure, "json": _json}


def render(template: str, status: int, /, **context: Any) -> Response:
    html = _environment.get_template(f"{template}.html").render({"page": None, "viewer": None, "error": ""} | context)
    return HTMLResponse(well_formed(html), status)

"""Business databases, each with its owner's definitions and with model-written questions."""

import csv
import hashlib
import json
import tomllib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

TUNING = (
    "chinook",
    "northwind",
    "saas",
    "webshop",
    "freight",
    "payroll",
    "grocer",
    "clinic",
    "factory",
    "library",
    "fleet",
    "school",
)
HELD_OUT = ("hotel", "wholesale", "agency")

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    sql: tuple[str, ...]
    """DuckDB queries, any of which is right with nothing declared. With none, the right response is to decline."""
    defined: tuple[str, ...]
    """The same, with the definitions declared."""
    ordered: bool


def questions(name: str) -> tuple[Question, ...]:
    entries = _toml(f"questions/{name}.toml")["question"]
    return tuple(_question(f"{name}-{number}", entry["text"], entry) for number, entry in enumerate(entries))


def external_questions(name: str, path: Path) -> tuple[Question, ...]:
    """Those questions on the database, in a TSV file of `database` and `question`, that external.toml answers."""
    entries = _toml("external.toml")
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        texts = [row["question"] for row in rows if row["database"] == name]
    keys = {hashlib.sha256(f"{name}\t{text}".encode()).hexdigest()[:12]: text for text in texts}
    return tuple(_question(f"external-{key}", text, entries[key]) for key, text in keys.items() if key in entries)


def definitions(name: str) -> dict[str, Any]:
    """The pack's `semantics`."""
    semantics: dict[str, Any] = json.loads((_FOLDER / "definitions" / f"{name}.json").read_bytes())
    return semantics


def write(name: str, folder: Path) -> dict[str, Any]:
    """Writes the data files into an empty folder, and returns the pack's `sources`."""
    folder.mkdir(parents=True, exist_ok=True)
    sources: dict[str, Any] = import_module(f"{__name__}.databases.{name}").write(folder)
    return sources


def _question(key: str, text: str, entry: dict[str, Any]) -> Question:
    sql = tuple(entry["sql"])
    return Question(key, text, sql, tuple(entry.get("defined", sql)), entry.get("ordered", False))


def _toml(file: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / file).read_text(encoding="utf-8"))

"""The suites' public data, fetched by the pins in pins.tsv into Sense's cache."""

import csv
from functools import cache
from pathlib import Path

from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.fetch.cache import cached_path
from sense_pipelines.sources.fetch.pinned import Pin, fetch_pins


@cache
def pins() -> dict[str, Pin]:
    with Path(__file__).with_name("pins.tsv").open(encoding="utf-8", newline="") as file:
        return {row["name"]: Pin(row["url"], row["sha256"], {}) for row in csv.DictReader(file, delimiter="\t")}


def files(prefix: str) -> dict[str, Path]:
    """The verified files whose names start with `prefix`, by the rest of their name."""
    chosen = {name.removeprefix(prefix): pin for name, pin in pins().items() if name.startswith(prefix)}
    fetch_pins(prefix, list(chosen.values()), LoggedProgress(lambda line: None))
    return {name: cached_path(pin.sha256) for name, pin in chosen.items()}


def file(name: str) -> Path:
    return files(name)[""]

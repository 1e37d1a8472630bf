"""Inspects the data, and writes pack.json and gold.json."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sense_pipelines.progress import Progress
from sense_pipelines.scaffold.draft import Draft, valid_name
from sense_pipelines.scaffold.dry_run import Samples, dry_run
from sense_pipelines.scaffold.files import add_bucket, add_path
from sense_pipelines.scaffold.language import embedder_for
from sense_pipelines.scaffold.servers import add_server, is_server
from sense_pipelines.scaffold.starter_checks import expectations, smoke_cases
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE, GOLD_FORMAT
from sense_runtime.home import write_atomically
from sense_runtime.pack.loading import PACK_FILE, is_bucket
from sense_runtime.pack.model import PACK_FORMAT, check_name
from sense_runtime.releases.pointers import built_packs

SMOKE_SET = "smoke"


@dataclass(frozen=True)
class GeneratedPack:
    pack: dict[str, Any]
    cases: list[dict[str, Any]]
    notes: list[str]
    variables: list[str]
    """The environment variables that must be set to passwords before a build."""


def write_pack(arguments: Sequence[str], name: str | None, folder: Path, progress: Progress) -> GeneratedPack:
    for file in (folder / PACK_FILE, folder / GOLD_FILE):
        if file.exists():
            raise SenseError(f"{file} exists already, and is left as it is. Choose another folder with --out.")
    draft, called = _draft(arguments, folder, progress)
    name = _checked(name) if name is not None else valid_name(called, "pack", built_packs())
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        samples = dry_run(name, draft, progress)
    except BaseException:
        if is_new:
            folder.rmdir()
        raise
    draft.notes += dict.fromkeys(one.remark for one in samples.report.withheld)
    draft.notes += samples.report.personal_remarks()
    cases = smoke_cases(samples)
    optional = {
        "embedder": _embedder(samples, draft.notes),
        "semantics": samples.semantics,
        "expectations": expectations(samples.catalog),
        # A weekly sweep would embed everything again for questions that cannot tell settings apart.
        "benchmark": {"set": SMOKE_SET, "schedule": None} if cases else None,
    }
    pack = {"format": PACK_FORMAT, "name": name, "sources": draft.sources}
    pack |= {key: value for key, value in optional.items() if value}
    if cases:
        _write(folder / GOLD_FILE, {"format": GOLD_FORMAT, "sets": {SMOKE_SET: cases}})
    _write(folder / PACK_FILE, pack)
    unset = [variable for variable, value in draft.secrets.items() if os.environ.get(variable) != value]
    return GeneratedPack(pack, cases, draft.notes, unset)


def _draft(arguments: Sequence[str], folder: Path, progress: Progress) -> tuple[Draft, str]:
    """Returns the draft, and the name of its first source of data."""
    draft, names = Draft(folder), []
    for argument in dict.fromkeys(arguments):
        path = Path(os.path.expanduser(argument))  # noqa: PTH111 (pathlib raises on an unknown user)
        if is_bucket(argument):
            add_bucket(draft, argument, progress)
            names.append(path.stem)
        elif is_server(argument) and not os.path.exists(path):  # noqa: PTH110 (pathlib raises on a long name)
            add_server(draft, argument)
            names.append(list(draft.sources)[-1])
        else:
            add_path(draft, path.resolve())
            names.append(path.resolve().stem)
    if not draft.sources:
        advice = "Also name the tables that they are about: a database's URL, a DuckDB file or a folder of files."
        raise SenseError(" ".join(["Found definitions, but no data.", advice, *draft.notes]))
    return draft, names[0]


def _checked(name: str) -> str:
    try:
        return check_name(name)
    except ValueError as error:
        raise SenseError(f"The name {error}.") from None


def _embedder(samples: Samples, notes: list[str]) -> dict[str, str] | None:
    if embedder := embedder_for(document for _, document in samples.documents):
        notes.append("Much of the text is not English, so the pack names a multilingual model (a 220 MB download).")
    return embedder


def _write(path: Path, data: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")

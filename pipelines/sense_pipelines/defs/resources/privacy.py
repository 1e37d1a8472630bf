"""Keeps a pack's data out of a Dagster history that `sense gc` cannot clean. It goes into files that `gc` removes."""

import json
import re
import traceback
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import dagster as dg

from sense_pipelines.maintenance.dagster_instance.retention import failures_folder
from sense_pipelines.maintenance.dagster_instance.storage import is_in_managed_history
from sense_runtime.errors import SenseError
from sense_runtime.home import write_atomically
from sense_runtime.models.http_client import HttpStatusError
from sense_runtime.pack.model import Pack

WHOLE_MESSAGE = "whole message"
"""The metadata of a failure that was cut short: the file that has all of it."""

_QUOTED = re.compile(r"""(?<!\w)(['"])(?:(.*?)\1(?!\w))?""")
# What else Sense's messages put before a value, or before the words of a library, which may quote one.
_BEFORE_DATA = re.compile(r", such as|, but found|(?<=be read):|(?<=be copied):|(?<=be checked):|; its columns|\n- ")
_WORDS_COMPARED = 200
_OWN_CODE = ("sense_runtime.", "sense_pipelines.")


def may_hold_data(instance: dg.DagsterInstance, run: str) -> bool:
    return instance.is_ephemeral or is_in_managed_history(run)


def without_previews(shown: Mapping[str, Any], file: Path | None) -> dict[str, Any]:
    """All that quotes data is Markdown. It goes into the file, unless that is None."""
    previews = {label: value for label, value in shown.items() if isinstance(value, dg.MarkdownMetadataValue)}
    rest = {label: value for label, value in shown.items() if label not in previews}
    if file is None or not previews:
        return rest
    write_atomically(file, "\n\n".join(f"## {label}\n\n{value.value}" for label, value in previews.items()))
    return rest | {"previews": dg.MetadataValue.path(file)}


def before_any_data(message: str, pack: Pack, error: BaseException | None = None) -> str:
    """The start of an error's message, up to where it may first quote the data. What pack.json says is not data."""
    written = json.dumps(pack.model_dump(mode="json"), ensure_ascii=False)
    ends = [found.start() for found in _QUOTED.finditer(message) if not found[2] or f'"{found[2]}"' not in written]
    ends += [found.start() for found in _BEFORE_DATA.finditer(message)]
    for said in _said_by_others(error):  # It may be repeated with its start or its end left out.
        words = [re.escape(word) for word in said.split()[:_WORDS_COMPARED]]
        pairs = [rf"{first}\s+{second}" for first, second in pairwise(words)]
        ends += [found.start() for part in pairs or words if (found := re.search(part, message))]
    return message[: min(ends, default=len(message))]


def _said_by_others(error: BaseException | None) -> Iterator[str]:
    """What a library, a plug-in or a server said on the way to this error. Nothing marks the data in that."""
    while error:
        modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
        is_own = isinstance(error, SenseError) and all(module.startswith(_OWN_CODE) for module in modules[-1:])
        if isinstance(error, HttpStatusError):
            yield error.reply
        elif not (is_own or (isinstance(error, OSError) and error.errno)):
            yield str(error)
        error = error.__cause__ or error.__context__


def cut_short(start: str, whole: str, pack: Pack, run: str, step: str) -> tuple[str, dict[str, Any]]:
    """A failure's message and metadata, when only its start may be recorded."""
    if start == whole:
        return whole, {}
    write_atomically(file := failures_folder(pack.name) / run / f"{step}.txt", whole)
    message = f"{start.rstrip() or 'It failed'} … The rest may quote the pack's data, so it is only in {file}"
    return message, {WHOLE_MESSAGE: dg.MetadataValue.path(file)}

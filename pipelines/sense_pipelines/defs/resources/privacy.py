"""Keeps a pack's data out of a Dagster history that `sense gc` cannot clean, such as that of a user's own project.

There, previews and the parts of error messages that may quote data go into files, which `gc` does remove.
"""

import json
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import dagster as dg

from sense_pipelines.build.cache import StepResult
from sense_pipelines.defs.packs.group import BrokenPack
from sense_pipelines.maintenance.dagster_instance.retention import failures_folder
from sense_pipelines.maintenance.dagster_instance.storage import is_in_managed_history
from sense_runtime.errors import SenseError
from sense_runtime.home import write_atomically
from sense_runtime.models.http_client import HttpStatusError
from sense_runtime.pack.loading import PackFile
from sense_runtime.pack.model import Pack

OpContext = dg.AssetExecutionContext | dg.AssetCheckExecutionContext | dg.OpExecutionContext

WHOLE_MESSAGE = "whole message"
"""The metadata label of the file that has the full text of a shortened failure."""

_QUOTED = re.compile(r"""(?<!\w)(['"])(?:(.*?)\1(?!\w))?""")
# The other phrases that Sense's messages put before a value, or before the words of a library, which may quote one.
_BEFORE_DATA = re.compile(r", such as|, but found|(?<=be read):|(?<=be copied):|(?<=be checked):|; its columns|\n- ")
_MAX_WORDS_COMPARED = 200
_OWN_CODE = ("sense_runtime.", "sense_pipelines.")


def materialized(
    context: OpContext, metadata: Mapping[str, Any], version: str | None = None, previews_file: Path | None = None
) -> dg.MaterializeResult[Any]:
    shown = for_history(context, metadata, previews_file)
    return dg.MaterializeResult(metadata=shown, data_version=dg.DataVersion(version) if version else None)


def for_history(context: OpContext, metadata: Mapping[str, Any], previews_file: Path | None = None) -> dict[str, Any]:
    """Only Markdown quotes data. Where the history may not hold it, it goes into `previews_file`, or is dropped."""
    shown = dict(metadata)
    if not _history_may_hold_data(context):
        labels = [label for label, value in metadata.items() if isinstance(value, dg.MarkdownMetadataValue)]
        previews = [f"## {label}\n\n{shown.pop(label).value}" for label in labels]
        if previews and previews_file:
            write_atomically(previews_file, "\n\n".join(previews))
            shown["previews"] = dg.MetadataValue.path(previews_file)
    return shown


def materialized_step(context: OpContext, result: StepResult, metadata: Mapping[str, Any]) -> dg.MaterializeResult[Any]:
    """The previews lie beside the step's files, so that `gc` removes them together."""
    return materialized(context, metadata, result.fingerprint, result.folder.with_name("previews.md"))


@contextmanager
def reporting_errors(context: OpContext, pack: PackFile | BrokenPack) -> Iterator[None]:
    """Raise a user's error as a `dg.Failure` with no traceback, and keep any error's data out of the history."""
    try:
        yield
    except (SenseError, OSError) as error:
        raise dg.Failure(*failure_for_history(context, pack, str(error), error), allow_retries=False) from None
    except Exception as error:
        if _history_may_hold_data(context):
            raise
        start = f"An internal error, {type(error).__name__}"
        whole = f"{start}:\n{traceback.format_exc()}"
        raise dg.Failure(*failure_for_history(context, pack, whole, start=start)) from None


def failure_for_history(
    context: OpContext,
    pack: PackFile | BrokenPack,
    message: str,
    error: Exception | None = None,
    *,
    start: str = "",
    name: str = "",
) -> tuple[str, dict[str, Any]]:
    """A failure's message and metadata. Where the history may hold no data, the message is cut after `start`."""
    if _history_may_hold_data(context) or isinstance(pack, BrokenPack):
        return message, {}
    if (start := start or before_any_data(message, pack.pack, error)) == message:
        return message, {}
    file = failures_folder(pack.pack.name) / context.run.run_id / f"{name or context.op_def.name}.txt"
    write_atomically(file, message)
    shortened = f"{start.rstrip() or 'It failed'} … The rest may quote the pack's data, so it is only in {file}"
    return shortened, {WHOLE_MESSAGE: dg.MetadataValue.path(file)}


def _history_may_hold_data(context: OpContext) -> bool:
    return context.instance.is_ephemeral or is_in_managed_history(context.run.run_id)


def before_any_data(message: str, pack: Pack, error: BaseException | None = None) -> str:
    """The start of an error's message, up to where it may first quote the data. What pack.json says is not data."""
    written = json.dumps(pack.model_dump(mode="json"), ensure_ascii=False)
    ends = [found.start() for found in _QUOTED.finditer(message) if not found[2] or f'"{found[2]}"' not in written]
    ends += [found.start() for found in _BEFORE_DATA.finditer(message)]
    for quoted in _third_party_messages(error):  # It may be repeated with its start or its end left out.
        words = [re.escape(word) for word in quoted.split()[:_MAX_WORDS_COMPARED]]
        pairs = [rf"{first}\s+{second}" for first, second in pairwise(words)]
        ends += [found.start() for part in pairs or words if (found := re.search(part, message))]
    return message[: min(ends, default=len(message))]


def _third_party_messages(error: BaseException | None) -> Iterator[str]:
    """What a library, a plug-in or a server said on the way to this error. Nothing marks the data in that."""
    while error:
        modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
        is_own = isinstance(error, SenseError) and all(module.startswith(_OWN_CODE) for module in modules[-1:])
        if isinstance(error, HttpStatusError):
            yield error.reply
        elif not (is_own or (isinstance(error, OSError) and error.errno)):
            yield str(error)
        error = error.__cause__ or error.__context__

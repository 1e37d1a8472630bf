"""Prints a command's result as text or JSON, and keeps other output out of the JSON."""

import json
import os
import re
import sys
from typing import Any, TextIO

import click

_JSON_STREAM = "sense.json_stream"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def reserve_stdout() -> TextIO:
    """The real standard output. Until the process ends, whatever else is printed goes to standard error.

    A plug-in can print as it is imported, from native code, or from a buffer at exit.
    """
    reserved = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", newline="\n")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return reserved


def _reserve_for_json(context: click.Context, option: click.Parameter, as_json: bool) -> bool:
    # A program that runs the command in process, with its own stream, keeps its file descriptors.
    if as_json and sys.stdout is sys.__stdout__:
        context.meta[_JSON_STREAM] = context.with_resource(reserve_stdout())
    return as_json


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_reserve_for_json, help="Print the structured result."
)


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2), click.get_current_context().meta.get(_JSON_STREAM))


def print_text(text: str) -> None:
    """Print text with its control characters replaced, since the terminal would obey them."""
    click.echo(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")))


def print_result(as_json: bool, data: Any, text: str) -> None:
    if as_json:
        print_json(data)
    else:
        print_text(text)

"""Prints results."""

import json
import re
from typing import Any

import click

from sense_runtime.engine import Result

json_option = click.option("--json", "as_json", is_flag=True, help="Print the structured result.")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def print_text(text: str) -> None:
    """Control characters in users' data would be commands to the terminal."""
    click.echo(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")))


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.data)
    else:
        print_text(result.text)

"""`sense call`: calls any tool once."""

import json

import click

from sense_runtime.cli.output import json_option, print_result
from sense_runtime.cli.startup import call_once
from sense_runtime.errors import SenseError

_EXAMPLE = """'{"query": "pump seals"}'"""


@click.command()
@click.argument("pack")
@click.argument("tool")
@click.argument("arguments", default="{}")
@json_option
def call(pack: str, tool: str, arguments: str, as_json: bool) -> None:
    """Call any tool once, with a JSON object of ARGUMENTS."""
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise SenseError(f"The arguments are not JSON: {error}. Write them like {_EXAMPLE}.") from None
    if not isinstance(parsed, dict):
        raise SenseError(f"The arguments must be a JSON object, like {_EXAMPLE}.")
    result = call_once(pack, tool, parsed)
    print_result(as_json, result.data, result.text)

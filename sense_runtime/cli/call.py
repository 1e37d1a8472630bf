"""`sense call`: calls any tool once."""

import json

import click

from sense_runtime.cli.output import json_option, print_result
from sense_runtime.cli.startup import short_lived
from sense_runtime.errors import SenseError

_EXAMPLE = """'{"query": "pump seals"}'"""


@click.command()
@click.argument("pack")
@click.argument("tool")
@click.argument("arguments", default="{}")
@json_option
@short_lived()
def call(pack: str, tool: str, arguments: str, as_json: bool) -> None:
    """Call any tool once, with a JSON object of ARGUMENTS."""
    from sense_runtime.engine import open_pack

    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise SenseError(f"The arguments are not JSON: {error}. Write them like {_EXAMPLE}.") from None
    if not isinstance(parsed, dict):
        raise SenseError(f"The arguments must be a JSON object, like {_EXAMPLE}.")
    with open_pack(pack) as engine:
        result = engine.call(tool, parsed)
    print_result(as_json, result.data, result.text)

"""`sense ask`."""

import click

from sense_runtime.cli.output import json_option, print_result
from sense_runtime.engine import open_pack
from sense_runtime.engine.arguments import DEFAULT_BUDGET


@click.command()
@click.argument("pack")
@click.argument("question")
@click.option("--budget", type=int, help=f"The most tokens of evidence.  [default: {DEFAULT_BUDGET}]")
@json_option
def ask(pack: str, question: str, budget: int | None, as_json: bool) -> None:
    """Ask one question, and print the evidence."""
    with open_pack(pack) as engine:
        print_result(engine.ask(question, budget=budget), as_json)

"""`sense demo`: build the bundled pack and query it."""

import json
import shutil
import sys
from pathlib import Path

import click

from sense_pipelines.cli.build import build_with_progress, summary
from sense_pipelines.cli.clients.configuration import server_entry
from sense_pipelines.discovery import bundled
from sense_runtime.cli.output import print_text
from sense_runtime.engine import open_pack
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import PACK_FILE, read_json

_BUDGET = 200


@click.command()
def demo() -> None:
    """Build the bundled pack, and answer a question of each kind."""
    folder = bundled("packs/demo").resolve()
    built = build_with_progress(folder / PACK_FILE)
    print_text(summary(built))
    questions: dict[str, str] = {}
    for case in read_json(folder / GOLD_FILE)["sets"]["gold"]:
        if "tool" in case:
            questions.setdefault(case["tool"], case["question"])
    with open_pack(folder) as engine:
        for question in questions.values():
            result = engine.ask(question, budget=_BUDGET)
            click.secho(f"\n{question}", bold=True)
            click.secho(f"answered by {', '.join(result.data['route'])} in {result.data['tokens']} tokens", dim=True)
            print_text(result.text)
    click.secho("\nNext", bold=True)
    print_text(_next_steps(engine.name))


def _next_steps(name: str) -> str:
    sense = "sense" if shutil.which("sense") == str(Path(sys.argv[0]).absolute()) else sys.argv[0]
    return (
        f'  {sense} ask {name} "Which customers are in Glasgow?"\n'
        f"  {sense} ui    (its assets and checks in Dagster)\n"
        "To connect an MCP client, add this to its configuration:\n"
        f"  {json.dumps({'mcpServers': {'sense': server_entry(name)}})}\n"
        "To see the pack, try it and teach it in your browser:\n"
        f"  {sense} console {name}"
    )

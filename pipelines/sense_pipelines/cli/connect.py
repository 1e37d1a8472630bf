"""`sense connect`: register a pack's server with an MCP client."""

from dataclasses import replace
from pathlib import Path

import click

from sense_pipelines.cli.clients.configuration import known_clients, register, server_entry
from sense_runtime.cli.output import json_option, print_result
from sense_runtime.errors import SenseError
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.text.budget import counted


@click.command()
@click.argument("client", type=click.Choice(list(known_clients()), case_sensitive=False))
@click.argument("pack")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Edit this configuration file instead, such as a project's.",
)
@json_option
def connect(client: str, pack: str, config: Path | None, as_json: bool) -> None:
    """Add a built pack to an MCP client's configuration, and test the handshake."""
    from sense_pipelines.cli.clients.handshake import check_server

    name = resolve_built(pack)
    chosen = known_clients()[client]
    chosen = replace(chosen, file=config.expanduser().absolute(), inherits=None) if config else chosen
    server = f"sense-{name}"
    entry, backup = register(chosen, server, server_entry(name))
    done = f"'{server}' is in {chosen.file}." + (f" The file as it was is kept as {backup.name}." if backup else "")
    try:
        tools = check_server(entry)
    except SenseError as error:
        raise SenseError(f"{done}\n{error}\nA client passes on only the variables under the entry's 'env'.") from None
    data = {"server": server, "file": str(chosen.file), "backup": backup and str(backup), "tools": tools}
    answers = f"The server answers with {counted(len(tools), 'tool')}. Restart {chosen.title} to use it."
    print_result(as_json, data, f"{done}\n{answers}")

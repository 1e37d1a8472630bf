"""`sense serve`."""

from contextlib import ExitStack

import click

from sense_runtime.cli.output import reserve_stdout
from sense_runtime.engine import open_pack


@click.command(context_settings={"show_default": True})
@click.argument("packs", metavar="PACK...", nargs=-1, required=True)
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"]), default="stdio")
@click.option("--host", default="127.0.0.1", help="For http and sse.")
@click.option("--port", type=click.IntRange(0, 65535), default=3510, help="For http and sse; 0 takes a free one.")
@click.option("--tools", type=click.Choice(["data", "navigation", "all"]), default="all", help="Which to list.")
@click.option("--allow-ingest", is_flag=True, help="Let callers over http and sse add and forget items.")
def serve(packs: tuple[str, ...], transport: str, host: str, port: int, tools: str, allow_ingest: bool) -> None:
    """Serve built packs over MCP."""
    from sense_runtime.server.protocol import make_server
    from sense_runtime.server.transports import serve_network, serve_stdio

    wire = reserve_stdout() if transport == "stdio" else None
    with ExitStack() as stack:
        engines = {engine.name: engine for engine in (stack.enter_context(open_pack(pack)) for pack in packs)}
        server = make_server(list(engines.values()), tools, shared=wire is None, allow_ingest=allow_ingest)
        if wire:
            serve_stdio(server, wire)
        else:
            serve_network(server, transport, host, port)

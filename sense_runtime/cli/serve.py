"""`sense serve`."""

import gc
from contextlib import ExitStack

import click

from sense_runtime.cli.output import reserve_stdout


@click.command(context_settings={"show_default": True})
@click.argument("packs", metavar="PACK...", nargs=-1, required=True)
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"]), default="stdio")
@click.option("--host", default="127.0.0.1", help="For http and sse.")
@click.option("--port", type=click.IntRange(0, 65535), default=3510, help="For http and sse; 0 takes a free one.")
@click.option("--tools", type=click.Choice(["data", "navigation", "all"]), default="all", help="Which to list.")
@click.option("--allow-ingest", is_flag=True, help="Let callers over http and sse add and forget items.")
def serve(packs: tuple[str, ...], transport: str, host: str, port: int, tools: str, allow_ingest: bool) -> None:
    """Serve built packs over MCP."""
    # Starting makes many objects and no garbage, so collecting would only take time, now and ever after.
    gc.disable()
    from sense_runtime.engine import open_pack
    from sense_runtime.server.following import following
    from sense_runtime.server.protocol import make_server
    from sense_runtime.server.transports import serve_network, serve_stdio

    wire = reserve_stdout() if transport == "stdio" else None
    with ExitStack() as stack:
        engines = {engine.name: engine for engine in (stack.enter_context(open_pack(pack)) for pack in packs)}
        followers = stack.enter_context(following(list(engines.values())))
        server = make_server(
            list(engines.values()), tools, shared=wire is None, allow_ingest=allow_ingest, in_use=followers.start_soon
        )
        gc.freeze()
        gc.enable()
        if wire:
            serve_stdio(server, wire)
        else:
            followers.start()
            serve_network(server, transport, host, port)

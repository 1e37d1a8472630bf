"""`sense console`: serves the web console."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click


@click.command(context_settings={"show_default": True})
@click.argument("packs", metavar="PACK...", nargs=-1, required=True)
@click.option("--host", default="127.0.0.1", help="The address to listen on. Any but loopback needs --tokens.")
@click.option("--port", type=click.IntRange(0, 65535), default=3520, help="The port to listen on; 0 takes a free one.")
@click.option(
    "--tokens",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Make visitors sign in with a token from this file, which `sense token` writes. Nobody can then save.",
)
@click.option(
    "--allow-host", metavar="NAME", multiple=True, help="A name by which browsers reach it. It needs --tokens."
)
@click.option("--dagster-url", metavar="URL", default="http://127.0.0.1:3000", help="Where links to Dagster runs lead.")
@click.option("--log-questions", is_flag=True, help="Also keep the questions that are asked in the console itself.")
def console(packs: tuple[str, ...], dagster_url: str, log_questions: bool, **http: Any) -> None:
    """Open the web console: ask, see the data and its map, and teach a pack what it could not answer."""
    from sense_runtime.console.page import ConsoleOptions
    from sense_runtime.console.run import serve_console
    from sense_runtime.engine.pack import open_pack

    if not dagster_url.startswith(("http://", "https://")):
        raise click.UsageError("--dagster-url must begin with http:// or https://.")
    with ExitStack() as stack:
        engines = {engine.name: engine for engine in (stack.enter_context(open_pack(pack)) for pack in packs)}
        options = ConsoleOptions(dagster_url.rstrip("/"), log_questions)
        serve_console(list(engines.values()), options, **http)

"""`sense serve`: serves packs over MCP."""

import gc
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from sense_runtime.cli.output import reserve_stdout
from sense_runtime.cli.startup import gc_frozen, without_library_threads

# At Python's default of 700, one call would set off several collections, and few of its objects are in cycles.
_ALLOCATIONS_PER_COLLECTION = 20_000


@click.command(context_settings={"show_default": True})
@click.argument("packs", metavar="PACK...", nargs=-1, required=True)
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"]), default="stdio", help="How clients connect.")
@click.option("--tools", type=click.Choice(["data", "navigation", "all"]), default="all", help="Which tools to list.")
@click.option(
    "--results",
    type=click.Choice(["both", "text"]),
    default="both",
    help="`text` leaves out the structured content, for clients that would show the model JSON in place of the text.",
)
@click.option("--follow", metavar="REMOTE", help="Pull the packs from this remote first, and then each new release.")
@click.option(
    "--log-questions",
    is_flag=True,
    help="Keep the questions for `sense console`. Over http and sse, also log each call's arguments and error.",
)
@click.option(
    "--host", default="127.0.0.1", help="The address to listen on. This option and those below are for http and sse."
)
@click.option("--port", type=click.IntRange(0, 65535), default=3510, help="The port to listen on; 0 takes a free one.")
@click.option(
    "--tokens",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Require a bearer token from this file, which `sense token` writes. Off loopback, this or --oauth is needed.",
)
@click.option(
    "--oauth",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Let callers sign in with the OAuth issuer that this file names, and give them the packs that it grants.",
)
@click.option("--allow-host", metavar="NAME", multiple=True, help="A name by which clients reach the server.")
@click.option(
    "--allow-ingest", is_flag=True, help="Without --tokens or --oauth, let every caller add and forget items."
)
@click.option(
    "--drain",
    metavar="SECONDS",
    type=click.IntRange(0, 3_600),
    default=0,
    help="When told to stop, fail /readyz but take calls for this long.",
)
def serve(
    packs: tuple[str, ...],
    transport: str,
    tools: str,
    results: str,
    follow: str | None,
    log_questions: bool,
    **http: Any,
) -> None:
    """Serve built packs over MCP."""
    source = click.get_current_context().get_parameter_source
    given = [name for name in http if source(name) is ParameterSource.COMMANDLINE and name != "allow_ingest"]
    if transport == "stdio" and given:
        raise click.UsageError(f"--{given[0].replace('_', '-')} is of no use over stdio. Add --transport http.")
    stdout = reserve_stdout() if transport == "stdio" else None
    without_library_threads()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    with ExitStack() as stack:
        with gc_frozen():
            from sense_runtime.engine.pack import check_opens, open_pack
            from sense_runtime.server.http.logs import log_as_json
            from sense_runtime.server.protocol import Handlers, ServerOptions
            from sense_runtime.server.stdio import serve_stdio
            from sense_runtime.server.watchers import watch_releases

            if not stdout:
                from sense_runtime.server.http.memory import share_free_memory

                share_free_memory()
                log_as_json(questions=log_questions)
            if follow:
                from sense_runtime.releases.remote.follow import follow_remote

                stack.enter_context(follow_remote(follow, packs, check_opens))
            by_name = {engine.name: engine for engine in (stack.enter_context(open_pack(pack)) for pack in packs)}
            engines = list(by_name.values())
            watchers = stack.enter_context(watch_releases(engines))
        options = ServerOptions(tools, results, log_questions)
        if stdout:
            serve_stdio(Handlers(engines, options, watchers.start_soon).server(), stdout)
        else:
            from sense_runtime.server.http.run import HttpOptions, serve_http

            serve_http(engines, watchers, options, transport, HttpOptions(**http))

"""`sense ui`: serve the Dagster UI, with its daemons."""

import os

import click

from sense_pipelines.discovery import PACKS_VARIABLE, locate_pack
from sense_pipelines.maintenance.dagster_instance.storage import configured_home, open_instance
from sense_runtime.pack.loading import load_pack


@click.command(context_settings={"show_default": True})
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@click.option("--host", default="127.0.0.1", help="The address to listen on. Any but loopback needs SENSE_UI_PASSWORD.")
@click.option("--port", type=click.IntRange(1, 65535), default=3000, help="The port to listen on.")
@click.option("--allow-host", metavar="NAME", multiple=True, help="Another name by which browsers reach the UI.")
def ui(packs: tuple[str, ...], host: str, port: int, allow_host: tuple[str, ...]) -> None:
    """Open the Dagster UI, with schedules and sensors running.

    With no PACK it shows every pack that is built, is under ./packs, or ships with Sense.
    """
    from sense_pipelines.cli.webserver.access_control import AccessControl
    from sense_runtime.server.http.hosts import Binding, listen

    chosen = [str(load_pack(locate_pack(pack)).path) for pack in packs]
    with listen(host, port) as listener:
        access_control = AccessControl(binding := Binding(listener, host), allow_host)
        click.echo(f"Starting Dagster at {binding.url}", err=True)
        # Imported late: Dagster takes seconds, which a refusal need not wait for.
        from sense_pipelines.cli.webserver.services import serve_ui

        open_instance().dispose()
        os.environ["DAGSTER_HOME"] = str(configured_home())
        if chosen:
            os.environ[PACKS_VARIABLE] = os.pathsep.join(chosen)
        serve_ui(listener, access_control, lambda: click.echo(f"The UI is ready at {binding.url}", err=True))

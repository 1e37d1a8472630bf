"""`sense ui`."""

import os
import signal
import subprocess
import sys

import click

from sense_pipelines.bundle import PACKS_VARIABLE, locate_pack
from sense_runtime.pack.loading import load_pack
from sense_runtime.ports import listen

# Dagster would tell the user to run `dg dev` in place of a command that they did not type.
_NO_ADVICE = "ignore:Function `dev_command` is superseded"


@click.command(context_settings={"show_default": True})
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@click.option("--host", default="127.0.0.1")
@click.option("--port", type=click.IntRange(1, 65535), default=3000)
def ui(packs: tuple[str, ...], host: str, port: int) -> None:
    """Open the Dagster UI, with schedules and sensors running.

    With no PACK it shows every pack that is built, is under ./packs, or ships with Sense.
    """
    from sense_pipelines.instance.home import configured_home, open_instance

    chosen = [str(load_pack(locate_pack(pack)).path) for pack in packs]
    listen(host, port).close()  # On a taken port, Dagster would run on with no page.
    open_instance().dispose()
    environment = os.environ | {"DAGSTER_HOME": str(configured_home())}
    if chosen:
        environment[PACKS_VARIABLE] = os.pathsep.join(chosen)
    dagster = [sys.executable, "-W", _NO_ADVICE, "-m", "dagster"]
    command = [*dagster, "dev", "-m", "sense_pipelines.definitions", "-h", host, "-p", str(port)]
    click.echo(f"Starting Dagster at http://{host}:{port}", err=True)
    if os.name == "nt":  # There, exec would hand the console back while Dagster still runs.
        sys.exit(subprocess.call(command, env=environment))
    # A script's `&` ignores Ctrl-C, and Dagster would then ignore SIGTERM as well.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, command, environment)

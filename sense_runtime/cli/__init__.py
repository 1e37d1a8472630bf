"""The `sense` command. To add a subcommand, register a click command under the entry point `sense.commands`."""

import atexit
import gc
import io
import logging
import sys
from typing import Any

import click

from sense_runtime import plugins
from sense_runtime.errors import SenseError, suggest

_INTERNAL = "This is an internal error of Sense or of a library that it uses. Please report it, with the lines above."


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(plugins.installed("commands"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in (known := plugins.installed("commands")):
            command: click.Command = plugins.load("commands", cmd_name)
            return command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        raise click.UsageError(f"There is no command '{cmd_name}'. {suggest(cmd_name, known)}", ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.Abort, click.ClickException, click.exceptions.Exit):
            raise
        except (SenseError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except Exception as error:
            error.add_note(_INTERNAL)
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name=plugins.DISTRIBUTION, prog_name="sense")
def main() -> None:
    """Build packs of databases, documents and graphs, and serve cited evidence from them over MCP.

    PACK is a pack's folder, its pack.json, or the name of a pack already built. New here? Run `sense demo`.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console that lacks a character must not end the command.
            stream.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # Else Python spends up to a second collecting the libraries' objects as it exits.
    logger = logging.getLogger("sense_runtime")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)

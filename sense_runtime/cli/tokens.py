"""`sense token`: issues a bearer token."""

from pathlib import Path

import click

from sense_runtime.errors import suggest
from sense_runtime.pack.loading import find_pack_file
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import built_packs
from sense_runtime.server.http.tokens import add_token


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("subject")
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@click.option("--ingest", is_flag=True, help="Let it add and forget items in those packs.")
@click.option("--metrics", is_flag=True, help="Let it read /metrics, which names every pack that is served.")
def token(file: Path, subject: str, packs: tuple[str, ...], ingest: bool, metrics: bool) -> None:
    """Make a bearer token for SUBJECT, a person or an agent, and print it.

    Its hash is added to FILE, for `sense serve --tokens`. To revoke it, delete its entry there.
    """
    if not (packs or metrics):
        raise click.UsageError("Name the packs that the token may use, or give --metrics.")
    names = tuple(resolve_built(pack) if find_pack_file(pack) else pack for pack in packs)
    built = built_packs()
    for name in (name for name in names if built and name not in built):
        click.echo(f"Note: no pack called '{name}' is built here. {suggest(name, built)}", err=True)
    click.echo(add_token(file, subject, names, ingest=ingest, metrics=metrics))

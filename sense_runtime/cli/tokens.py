"""`sense token`: issues a bearer token."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from sense_runtime.errors import suggest
from sense_runtime.pack.loading import find_pack_file
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import built_packs
from sense_runtime.server.http.tokens import add_token

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def _expiry(context: click.Context, option: click.Parameter, written: str | None) -> datetime | None:
    if written is None:
        return None
    now = datetime.now(UTC).replace(microsecond=0)
    try:
        if span := re.fullmatch(r"(\d+)([mhd])", written):
            moment = now + timedelta(**{_UNITS[span[2]]: int(span[1])})
        else:
            moment = datetime.fromisoformat(written)
    except (ValueError, OverflowError):
        raise click.BadParameter("Give a span such as 90d, 12h or 30m, or a date such as 2030-06-01.") from None
    if (moment := moment.replace(tzinfo=moment.tzinfo or UTC)) <= now:
        raise click.BadParameter("That time has passed.")
    return moment


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("subject")
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@click.option("--ingest", is_flag=True, help="Let it add and forget items in those packs.")
@click.option("--metrics", is_flag=True, help="Let it read /metrics, which names every pack that is served.")
@click.option(
    "--expires",
    metavar="WHEN",
    callback=_expiry,
    help="When it stops working: after a span such as `90d`, `12h` or `30m`, or at a date or time, by default in UTC.",
)
def token(
    file: Path, subject: str, packs: tuple[str, ...], ingest: bool, metrics: bool, expires: datetime | None
) -> None:
    """Make a bearer token for SUBJECT, a person or an agent, and print it.

    Its hash is added to FILE, for `sense serve --tokens`. To revoke it, delete its entry there.
    """
    if not (packs or metrics):
        raise click.UsageError("Name the packs that the token may use, or give --metrics.")
    names = tuple(resolve_built(pack) if find_pack_file(pack) else pack for pack in packs)
    built = built_packs()
    for name in (name for name in names if built and name not in built):
        click.echo(f"Note: no pack called '{name}' is built here. {suggest(name, built)}", err=True)
    click.echo(add_token(file, subject, names, ingest=ingest, metrics=metrics, expires=expires))

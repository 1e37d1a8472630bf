"""`sense push` and `sense pull`: move builds to and from a remote."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial

import click
from rich import progress as bars
from rich.console import Console
from rich.filesize import decimal

from sense_runtime.cli.options import claim_options
from sense_runtime.cli.output import json_option, print_json, print_text
from sense_runtime.engine.pack import check_opens
from sense_runtime.releases.lookup import resolve_built, resolve_name
from sense_runtime.releases.pointers import NameClaim
from sense_runtime.releases.remote.follow import follow_remote
from sense_runtime.releases.remote.pull import pull_release
from sense_runtime.releases.remote.push import push_release
from sense_runtime.releases.remote.storage import open_storage
from sense_runtime.releases.remote.transfer import OnProgress, TransferResult

_packs_argument = click.argument("packs", metavar="PACK...", nargs=-1, required=True)


@click.command()
@_packs_argument
@click.argument("remote")
@click.option("--prune", is_flag=True, help="Then remove from the remote what only older builds needed.")
@json_option
def push(packs: tuple[str, ...], remote: str, prune: bool, as_json: bool) -> None:
    """Send live builds, with their model, to a remote.

    REMOTE is a folder or s3://BUCKET/PREFIX. Only what it lacks is sent.
    """
    storage = open_storage(remote)
    send = partial(push_release, storage=storage, prune=prune)
    _transfer([resolve_built(pack) for pack in packs], send, "Pushing", "Sent", f" at {storage.address}", as_json)


@click.command()
@_packs_argument
@click.argument("remote")
@click.option("--follow", is_flag=True, help="Keep pulling new builds, and remove old ones, until stopped.")
@claim_options
@json_option
def pull(packs: tuple[str, ...], remote: str, follow: bool, claim: NameClaim | None, as_json: bool) -> None:
    """Fetch builds from a remote, verify them and make them live.

    REMOTE is a folder or s3://BUCKET/PREFIX. Only what is not here is fetched.
    """
    if follow and as_json:
        raise click.UsageError("Give --follow or --json, not both.")
    if follow and claim:
        raise click.UsageError("Pull once with --same-pack or --replace, and then again with --follow.")
    if follow:
        _follow(packs, remote)
        return
    fetch = partial(pull_release, storage=open_storage(remote), check=check_opens, claim=claim)
    _transfer([resolve_name(pack) for pack in packs], fetch, "Pulling", "Fetched", "", as_json)


def _transfer(
    names: list[str], run: Callable[..., TransferResult], doing: str, done: str, where: str, as_json: bool
) -> None:
    results = []
    for name in names:
        with _progress_bar(f"{doing} {name}") as progress:
            results.append(result := run(name, progress=progress))
        if not as_json:
            print_text(_summary(result, where, done))
    if as_json:
        print_json({"builds": [asdict(result) for result in results]})


def _follow(packs: tuple[str, ...], remote: str) -> None:
    # As a container's first process, Python would ignore the signal that asks it to stop.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), follow_remote(remote, packs, check_opens):
        click.echo("Following the remote. Press Ctrl-C to stop.", err=True)
        while True:
            time.sleep(3600)


def _summary(result: TransferResult, where: str, verb: str) -> str:
    state = "is still live" if result.build == result.previous else "is live"
    replaced = f" in place of {result.previous}" if result.previous not in (None, result.build) else ""
    amount = f"{verb} {decimal(result.transferred_bytes)} of {decimal(result.bytes)}."
    return f"Build {result.build} of {result.pack} {state}{where}{replaced}. {amount}"


@contextmanager
def _progress_bar(label: str) -> Iterator[OnProgress]:
    console = Console(stderr=True)
    columns = (
        bars.TextColumn(label),
        bars.BarColumn(24),
        bars.DownloadColumn(),
        bars.TimeRemainingColumn(compact=True),
    )
    display = bars.Progress(*columns, console=console, transient=True)
    task = display.add_task(label, total=None)

    def show(done: int, total: int) -> None:
        if console.is_terminal:
            display.update(task, completed=done, total=total or None)
            display.start()  # Not before, or it would draw over a warning.

    try:
        yield show
    finally:
        if console.is_terminal:
            display.stop()

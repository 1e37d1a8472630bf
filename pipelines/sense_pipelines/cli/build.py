"""`sense build`: run a pack's build job, and summarize the result."""

import gc
import shlex
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sense_pipelines.build.ownership import claim_name, require_owner
from sense_pipelines.discovery import locate_pack
from sense_runtime.artifacts.manifest import Manifest
from sense_runtime.cli.options import claim_options
from sense_runtime.cli.output import json_option, print_result
from sense_runtime.pack.loading import PackFile, load_pack
from sense_runtime.releases.pointers import NameClaim, Pointer, live_pointer

if TYPE_CHECKING:
    from sense_pipelines.defs.run import BuildResult

_REMARKS_SHOWN = 20
# At Python's default of 700, looking for cycles among the libraries' objects takes as long as importing them.
_ALLOCATIONS_PER_COLLECTION = 200_000


@click.command()
@click.argument("pack")
@click.option("--watch", "watching", is_flag=True, help="Build again whenever the pack or its local files change.")
@click.option("--accept-loss", is_flag=True, help="Release this once, even if much data has gone or has shifted.")
@claim_options
@json_option
def build(pack: str, watching: bool, accept_loss: bool, claim: NameClaim | None, as_json: bool) -> None:
    """Fetch, verify, build, check and publish a pack."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    path = locate_pack(pack)
    # A script's `&` ignores Ctrl-C, and Dagster would then ignore SIGTERM as well.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def build_once() -> Manifest:
        nonlocal accept_loss, claim
        accepting, accept_loss = accept_loss, False
        built = build_with_progress(path, accept_loss=accepting, claim=claim)
        print_result(as_json, _as_json(built), summary(built))
        claim = None
        return built.manifest

    if watching:
        from sense_pipelines.cli.watch import watch

        watch(path, build_once)
    else:
        build_once()


def _as_json(built: "BuildResult") -> dict[str, Any]:
    manifest = built.manifest
    fields = {"pack": manifest.pack.name, "build": manifest.id, "changed": built.changed, "embedded": built.embedded}
    return fields | manifest.model_dump(include={"counts", "report"})


def build_with_progress(path: Path, *, accept_loss: bool = False, claim: NameClaim | None = None) -> "BuildResult":
    pack_file = load_pack(path)
    name = pack_file.pack.name
    before = live_pointer(name)
    with claim_name(pack_file, claim):
        pack_id = require_owner(pack_file, unattended=False)
        click.echo(f"Building {name}", err=True)
        built = _run(pack_file, accept_loss)
    if before and before.pack_id != pack_id:
        click.echo(_replacement_notice(name, before), err=True)
    elif before and before.pack_file not in ("", str(path)):
        click.echo(f"It carries on from {Path(before.pack_file).parent}, with its builds and its state.", err=True)
    return built


def _replacement_notice(name: str, before: Pointer) -> str:
    kept = f"The pack that had the name '{name}' is set aside, with its builds, bookmarks and ingested items."
    folder = shlex.quote(str(Path(before.pack_file).parent))
    back = f" To bring it back: sense build {folder} --replace" if before.pack_file else ""
    return f"{kept} Servers that have it open stay on it until they are restarted.{back}"


def _run(pack_file: PackFile, accept_loss: bool) -> "BuildResult":
    # Imported late: Dagster takes seconds, which help and a mistake in pack.json need not wait for.
    from sense_pipelines.cli.precompile import precompiling
    from sense_pipelines.cli.progress_bars import terminal_progress

    with terminal_progress() as progress, precompiling(progress):
        from sense_pipelines.defs.run import build_pack
        from sense_pipelines.maintenance.dagster_instance.storage import open_instance

        with open_instance() as instance:
            return build_pack(pack_file, progress, instance, accept_loss=accept_loss)


def summary(built: "BuildResult") -> str:
    manifest = built.manifest
    state = "is live" if built.changed else "is still live; nothing changed"
    lines = [
        f"Build {manifest.id} of {manifest.pack.name} {state}.",
        f"It holds {manifest.counts}. Texts embedded: {built.embedded:,}.",
    ]
    remarks = manifest.report.remarks()
    lines += [f"- {remark}" for remark in remarks[:_REMARKS_SHOWN]]
    if len(remarks) > _REMARKS_SHOWN:
        lines.append(f"- and {len(remarks) - _REMARKS_SHOWN:,} more; --json gives them all")
    return "\n".join(lines)

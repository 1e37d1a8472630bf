"""`sense builds`, `verify`, `rollback` and `gc`: manage stored builds."""

from dataclasses import asdict
from typing import Any

import click
from rich.filesize import decimal

from sense_pipelines.maintenance.builds import roll_back, verify_build
from sense_pipelines.maintenance.dagster_instance.reporting import report_live_build
from sense_pipelines.maintenance.gc import GcResult, collect
from sense_runtime.cli.output import json_option, print_result
from sense_runtime.errors import SenseError, repair_advice
from sense_runtime.home import sense_home
from sense_runtime.releases.history import StoredBuild, find_build, stored_builds
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import built_packs, read_pointer
from sense_runtime.text.budget import counted

_FILES_SHOWN = 10


@click.command()
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@json_option
def builds(packs: tuple[str, ...], as_json: bool) -> None:
    """List the builds of these packs, or of all."""
    found = {name: stored_builds(name) for name in [*map(resolve_built, packs)] or built_packs()}
    data = {"builds": [_as_json(name, build) for name, stored in found.items() for build in stored]}
    text = "\n\n".join("\n".join([name, *map(_as_line, stored)]) for name, stored in found.items())
    print_result(as_json, data, text or f"No pack is built in {sense_home()}.")


@click.command()
@click.argument("pack")
@click.argument("build", required=False)
@click.option("--all", "every", is_flag=True, help="Verify every build of the pack.")
@json_option
def verify(pack: str, build: str | None, every: bool, as_json: bool) -> None:
    """Check each file of a build against its SHA-256.

    BUILD is an id, or its start; by default, the live build.
    """
    if every and build:
        raise click.UsageError("Give a BUILD or --all, not both.")
    name = resolve_built(pack)
    live = read_pointer(name).build
    chosen = stored_builds(name) if every else [find_build(name, build or live)]
    found = {stored.id: verify_build(name, stored.id) for stored in chosen}
    data = {"pack": name, "builds": [{"build": key, "damaged": files} for key, files in found.items()]}
    print_result(as_json, data, "\n".join(_verification_report(name, key, files) for key, files in found.items()))
    if found.get(live):
        raise SenseError(f"The live build is damaged. {repair_advice(name)}")
    if any(found.values()):
        raise SenseError("A damaged build cannot be rolled back to.")


@click.command()
@click.argument("pack")
@click.argument("build", required=False)
@json_option
def rollback(pack: str, build: str | None, as_json: bool) -> None:
    """Make an earlier build live again.

    BUILD is an id, or its start; by default, the build that was live before.
    """
    name = resolve_built(pack)
    was, now = roll_back(name, build)
    report_live_build(name)
    state = "already live." if was == now else f"live in place of {was}. To undo this: sense rollback {name} {was}"
    print_result(as_json, {"pack": name, "build": now, "previous": was}, f"Build {now} of {name} is {state}")


@click.command()
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@click.option(
    "--keep", type=click.IntRange(0), help="How many builds to keep besides the live one.  [default: the pack's, or 3]"
)
@click.option("--drop-replaced", is_flag=True, help="Also remove the packs that had these names before.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@json_option
def gc(packs: tuple[str, ...], keep: int | None, drop_replaced: bool, dry_run: bool, as_json: bool) -> None:
    """Remove old builds and stale caches, of these packs or of all.

    With --keep 0, no data stays that the live build does not hold: cached source files and benchmark results go too.
    A build that any process has open is never removed.
    """
    collected = collect([resolve_built(pack) for pack in packs], keep, dry_run=dry_run, drop_replaced=drop_replaced)
    summary = _summary(collected, "Would remove" if dry_run else "Removed")
    print_result(as_json, asdict(collected) | {"dry_run": dry_run}, summary)


def _as_json(name: str, build: StoredBuild) -> dict[str, Any]:
    fields = {"pack": name, "build": build.id, "state": build.state, "in_use": build.in_use}
    if build.manifest is None:
        return fields | {"created": None, "counts": None, "bytes": None}
    described = build.manifest.model_dump(mode="json", include={"created", "counts"})
    return fields | described | {"bytes": build.manifest.size}


def _as_line(build: StoredBuild) -> str:
    start = f"  {build.id}  {build.state + (', in use' if build.in_use else ''):<19}"
    if (manifest := build.manifest) is None:
        return f"{start}  its manifest cannot be read; `sense verify` says why"
    return f"{start}  {manifest.created:%Y-%m-%d %H:%M} UTC  {decimal(manifest.size):>9}  {manifest.counts}"


def _verification_report(name: str, build: str, damaged: list[str]) -> str:
    if not damaged:
        return f"Build {build} of {name} is sound: every file has its SHA-256."
    heading = f"Build {build} of {name} has {counted(len(damaged), 'file')} missing or changed:"
    rest = [f"- and {len(damaged) - _FILES_SHOWN:,} more"] if len(damaged) > _FILES_SHOWN else []
    return "\n".join([heading, *(f"- {file}" for file in damaged[:_FILES_SHOWN]), *rest])


def _summary(collected: GcResult, verb: str) -> str:
    *counts, last = [
        counted(len(collected.builds), "build"),
        counted(collected.step_results, "step result"),
        counted(collected.cached_files, "cached file"),
        *([counted(collected.vectors, "vector")] if collected.vectors else []),
        *([counted(collected.results, "benchmark result")] if collected.results else []),
    ]
    total = f"{verb} {', '.join(counts)} and {last}: {decimal(collected.bytes)}."
    spared = [f"Spared {build}, which a process has open." for build in collected.in_use]
    return "\n".join([total, *(f"- {build}" for build in collected.builds), *spared, *collected.notes])

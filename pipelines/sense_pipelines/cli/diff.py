"""`sense diff`: what changed from one build of a pack to another."""

from dataclasses import asdict
from pathlib import Path

import click

from sense_pipelines.maintenance.builds import builds_to_compare
from sense_runtime.cli.output import json_option, print_result
from sense_runtime.evaluation.diff.builds import diff_builds
from sense_runtime.evaluation.diff.text import NO_CHANGE, sections
from sense_runtime.pack.loading import find_pack_file
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import build_folder, read_pointer

_LINES_SHOWN = 30


@click.command()
@click.argument("pack")
@click.argument("first", metavar="[BUILD", required=False)
@click.argument("second", metavar="[BUILD]]", required=False)
@click.option("--all", "every", is_flag=True, help=f"List every difference, and not only {_LINES_SHOWN} of each kind.")
@json_option
def diff(pack: str, first: str | None, second: str | None, every: bool, as_json: bool) -> None:
    """Show what changed between two builds: files, tables, columns, distributions, metrics and gold answers.

    A BUILD is an id, or its start. One is compared with the live build. With none, the live build is compared with a
    newer one that its checks stopped or, if there is none, with the release before it.
    """
    name = resolve_built(pack)
    before, after = builds_to_compare(name, first, second)
    pack_file = find_pack_file(pack) or read_pointer(name).pack_file
    folders = build_folder(name, before.id), build_folder(name, after.id)
    found = diff_builds(*folders, Path(pack_file).parent if pack_file else None)
    listed = sections(found, None if every else _LINES_SHOWN)
    parts = ["\n- ".join([heading, *lines]) for heading, lines in listed.items()] or [NO_CHANGE]
    title = f"{name}: from build {before.id} ({before.state}) to build {after.id} ({after.state})"
    print_result(as_json, asdict(found), "\n\n".join([title, *parts]))

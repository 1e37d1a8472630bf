"""`sense init`: scaffold a pack.json from some data."""

import shlex
from pathlib import Path

import click

from sense_runtime.cli.output import json_option, print_json, print_text
from sense_runtime.text.budget import counted


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--name", help="The pack's name. By default, that of the first source.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=".", help="The pack's folder.")
@json_option
def init(sources: tuple[str, ...], name: str | None, out: Path, as_json: bool) -> None:
    """Write a pack for folders, files, a SQLite or DuckDB file, a database's URL, or a path in s3:// or gs://."""
    from sense_pipelines.cli.progress_bars import terminal_progress
    from sense_pipelines.scaffold.generate import SMOKE_SET, write_pack

    with terminal_progress() as progress:
        written = write_pack(sources, name, out.expanduser().resolve(), progress)
    pack, file = written.pack, out / "pack.json"
    if as_json:
        found = {"sources": pack["sources"], "notes": written.notes, "variables": written.variables}
        print_json({"pack": pack["name"], "file": str(file.resolve()), **found})
        return
    lines = [f"Wrote {file} for the pack '{pack['name']}'."]
    lines += [f"  {key}: {one['type']}, {one.get('path') or one['dsn']}" for key, one in pack["sources"].items()]
    semantics = pack.get("semantics", {})
    lines += [f"It imports the definitions in {file}." for file in semantics.get("import", ())]
    if tables := semantics.get("tables"):
        lines.append(
            f"Under `semantics` it guesses which date places a row in time, for {counted(len(tables), 'table')}."
        )
    if metrics := semantics.get("metrics"):
        lines.append(f"Check the metrics that it guesses, since answers will rest on them: {', '.join(metrics)}.")
    if suites := pack.get("expectations"):
        lines.append(f"It has starter expectations for {counted(len(suites), 'table')}.")
    if written.cases:
        lines.append(
            f"The set '{SMOKE_SET}' in gold.json has {counted(len(written.cases), 'question')} made from the data. "
            "It is a smoke test, and no measure of quality."
        )
    lines += [f"- {note}" for note in written.notes]
    lines += ["Next:", *(f"  export {variable}=...    (the password)" for variable in written.variables)]
    lines.append(f"  sense build {shlex.quote(str(out))}")
    question = min((case["question"] for case in written.cases), key=len, default="your question")
    lines += [f"  sense ask {pack['name']} {shlex.quote(question)}", f"  sense connect claude-desktop {pack['name']}"]
    print_text("\n".join(lines))

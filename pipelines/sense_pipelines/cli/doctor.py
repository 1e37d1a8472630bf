"""`sense doctor`: diagnose the installation, packs and clients."""

from dataclasses import asdict

import click

from sense_runtime.cli.output import json_option, print_json, print_text


@click.command()
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@json_option
def doctor(packs: tuple[str, ...], as_json: bool) -> None:
    """Check the installation, the built packs and the clients that they are connected to."""
    from sense_pipelines.cli.clients.diagnosis import diagnose

    diagnoses = []
    for diagnosis in diagnose(packs):
        diagnoses.append(diagnosis)
        if not as_json:
            print_text(f"{'ok' if diagnosis.ok else 'FAULT':<6}{diagnosis.subject}: {diagnosis.message}")
    ok = all(diagnosis.ok for diagnosis in diagnoses)
    if as_json:
        print_json({"ok": ok, "findings": [asdict(diagnosis) for diagnosis in diagnoses]})
    if not ok:
        raise SystemExit(1)

"""`sense doctor`."""

from dataclasses import asdict

import click

from sense_runtime.cli.output import json_option, print_json, print_text


@click.command()
@click.argument("packs", metavar="[PACK]...", nargs=-1)
@json_option
def doctor(packs: tuple[str, ...], as_json: bool) -> None:
    """Check the installation, the built packs and the clients that they are connected to."""
    from sense_pipelines.cli.clients.diagnosis import diagnose

    findings = []
    for finding in diagnose(packs):
        findings.append(finding)
        if not as_json:
            print_text(f"{'ok' if finding.ok else 'FAULT':<6}{finding.subject}: {finding.message}")
    ok = all(finding.ok for finding in findings)
    if as_json:
        print_json({"ok": ok, "findings": [asdict(finding) for finding in findings]})
    if not ok:
        raise SystemExit(1)

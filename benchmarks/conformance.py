"""`python -m benchmarks.conformance`: the official MCP scenarios that need no fixture tools. Needs Node 22."""

import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.load.pack import BLANK, build_blank
from benchmarks.load.servers import HOST, LEGACY, NEWEST, Replica

_PACKAGE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
_NODE = 22
_IN_BOTH = ("tools-list", "resources-list", "prompts-list", "dns-rebinding-protection")
_SCENARIOS = {
    LEGACY: (*_IN_BOTH, "server-initialize", "ping"),
    NEWEST: (*_IN_BOTH, "caching", "http-header-validation", "sep-2164-resource-not-found"),
}


@click.command()
def main() -> None:
    """Serves an empty pack on loopback, and fails if any scenario does."""
    npm, node = shutil.which("npm"), shutil.which("node")
    if not (npm and node) or int(subprocess.check_output([node, "--version"])[1:].split(b".")[0]) < _NODE:
        raise click.ClickException(f"Node {_NODE} or later is not on PATH; conda-forge has it as nodejs.")
    failed = 0
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        install = [npm, "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", temporary, _PACKAGE]
        if subprocess.run(install).returncode:
            raise click.ClickException(f"npm could not install {_PACKAGE}.")
        build_blank(folder)
        with closing(Replica.of_sense([BLANK], folder / "log")) as replica:
            replica.wait_until_ready()
            suite = [str(folder / "node_modules/.bin/conformance"), "server", f"--url=http://{HOST}:{replica.port}/mcp"]
            for protocol, scenarios in _SCENARIOS.items():
                for scenario in scenarios:
                    command = [*suite, f"--spec-version={protocol}", f"--scenario={scenario}"]
                    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=300)
                    summary = done.stdout.strip().rpartition("\n")[2]
                    # A scenario that does not apply is skipped with status 0.
                    passed = done.returncode == 0 and summary.startswith("Passed") and "Passed: 0/" not in summary
                    click.echo(f"{protocol} {scenario}: {summary if passed else done.stdout + done.stderr}")
                    failed += not passed
    if failed:
        raise click.ClickException(f"{failed} of the scenarios failed.")


if __name__ == "__main__":
    main()

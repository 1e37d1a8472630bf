"""The command that runs the crash trials: `python -m benchmarks.crashes`."""

from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click

from benchmarks.crashes import trials
from benchmarks.crashes.versioned_pack import InvariantError, VersionedPack
from sense_runtime.errors import SenseError


@click.command(context_settings={"show_default": True})
@click.option("--kills", type=click.IntRange(0), default=50, help="Builds to kill, each at a random moment.")
@click.option("--races", type=click.IntRange(0), default=4, help="Pairs of builds to run at once.")
@click.option("--full-disks", type=click.IntRange(0), default=12, help="Builds to give too little space.")
@click.option("--seed", default=0)
def main(kills: int, races: int, full_disks: int, seed: int) -> None:
    """Check that after each fault the live build verifies and answers, and that the next build succeeds."""
    for trial, count in ((trials.kills, kills), (trials.races, races), (trials.full_disks, full_disks)):
        if not count:
            continue
        outcomes: Counter[str] = Counter()
        with TemporaryDirectory(prefix="sense-crashes-") as scratch:
            try:
                for outcome in trial(VersionedPack(Path(scratch)), Path(scratch), Random(seed), count):
                    outcomes[outcome] += 1
                    click.echo(f"{outcomes.total()} of {count}: {outcome}", err=True)
            except (InvariantError, SenseError) as error:
                raise click.ClickException(str(error)) from None
        click.echo(f"{trial.__name__}: {count} passed")
        for outcome, times in outcomes.most_common():
            click.echo(f"  {times:3} {outcome}")


if __name__ == "__main__":
    main()

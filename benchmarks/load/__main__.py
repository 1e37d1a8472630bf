"""`python -m benchmarks.load`: many clients on two replicas, through a release and a graceful restart."""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.installs import PYTHON, THIS_INSTALL, Install
from benchmarks.load.clients import LoadStats, agent_round, idle_round, load
from benchmarks.load.pack import NAME, build_edition
from benchmarks.load.servers import Replica
from scripts.redis_server import MISSING, redis_program, redis_server
from sense_runtime.home import sense_home
from sense_runtime.server.http.tokens import add_token

_SAMPLES = 10
_RELEASE_AT, _RESTART_AT = 0.2, 0.4
_DRAIN_SECONDS = 10
# Memory is flat if, over the second half of the run, it grows by less than this share.
_MAX_GROWTH = 0.02
_MIN_GAIN = 3


@dataclass(frozen=True)
class Trial:
    stats: LoadStats
    served: Counter[str]
    """The calls that each edition answered."""
    memory: list[list[float]]
    """The megabytes of both replicas, at each sample."""
    faults: list[str]


@click.command(context_settings={"show_default": True})
@click.option("--seconds", type=click.IntRange(20, 3_600), default=300, help="The empty server gets a tenth as long.")
@click.option("--clients", type=click.IntRange(1, 250), default=50)
@click.option("--notes", type=click.IntRange(1), default=5_000, help="Generated passages, beside the demo's data.")
@click.option("--embedder", help="A provider such as hash, in place of the default model.")
@click.option("--baseline", type=PYTHON, help="The Python of an environment with another Sense, to compare with.")
def main(seconds: int, clients: int, notes: int, embedder: str | None, baseline: Path | None) -> None:
    """Builds the pack bench-load in SENSE_HOME, and fails on any failed call, wrong answer or growth in memory.

    With a baseline, it also fails under three times its calls a second, or over a third of its p99.
    """
    if not redis_program():
        raise click.ClickException(MISSING)
    trial = partial(_trial, seconds=seconds, clients=clients, notes=notes, embedder=embedder)
    sense = trial(THIS_INSTALL)
    rows = {"Sense": sense.stats}
    if baseline:
        rows["baseline"] = trial(Install.other(baseline, sense_home() / "benchmarks" / f"{NAME}-baseline")).stats
    with TemporaryDirectory() as folder, ExitStack() as stack:
        replicas = [stack.enter_context(closing(Replica.empty(Path(folder, name)))) for name in "ab"]
        _wait_for(replicas)
        with load(replicas, ["unchecked"] * clients, idle_round) as rows["empty server"]:
            time.sleep(seconds / 10)

    click.echo(f"{'':<14}{'calls':>9}{'a second':>10}{'p50 ms':>9}{'p99 ms':>9}{'failed':>8}{'wrong':>7}")
    click.echo("\n".join(_row(name, stats) for name, stats in rows.items()))
    click.echo(f"Calls by edition: {sense.served['old']:,} old, {sense.served['new']:,} new")
    for name, sizes in zip(("steady", "restarted"), zip(*sense.memory, strict=True), strict=True):
        click.echo(f"MB of the {name} replica, by tenths: {' '.join(f'{size:.0f}' if size else '-' for size in sizes)}")
    faults = [*sense.faults, *rows["empty server"].failed]
    if sense.memory[-1][0] > sense.memory[_SAMPLES // 2 - 1][0] * (1 + _MAX_GROWTH):
        faults.append(f"Memory grew by more than {_MAX_GROWTH:.0%} in the second half.")
    if before := rows.get("baseline"):
        gains = sense.stats.rate / before.rate, before.percentile(99) / sense.stats.percentile(99)
        click.echo("Against the baseline: {:.2f} times the calls a second, and a p99 {:.2f} times lower".format(*gains))
        faults += [f"The gain over the baseline is under {_MIN_GAIN} times."] * (min(gains) < _MIN_GAIN)
    if faults:
        raise click.ClickException(
            "\n".join(f"{count} of: {fault}" for fault, count in Counter(faults).most_common(10))
        )


def _trial(install: Install, seconds: int, clients: int, notes: int, embedder: str | None) -> Trial:
    with TemporaryDirectory() as temporary, ExitStack() as stack:
        folder = Path(temporary)
        # Both are built beforehand, as on another machine, so that the build does not take the servers' processors.
        editions = {build_edition(name, notes, embedder, install): name for name in ("new", "old")}
        file = folder / "tokens.json"
        tokens = [add_token(file, f"agent{number}", (NAME,), ingest=True) for number in range(clients)]
        scraper = add_token(file, "scraper", (), metrics=True)
        serving = install.with_settings(SENSE_STATE_URL=stack.enter_context(redis_server(folder)))
        flags = [NAME, f"--tokens={file}", f"--drain={_DRAIN_SECONDS}"]
        replicas = [stack.enter_context(closing(Replica.of_sense(flags, folder / name, serving))) for name in "ab"]
        _wait_for(replicas)
        with load(replicas, tokens, agent_round(notes, editions)) as stats, ThreadPoolExecutor(1) as pool:
            events = pool.submit(_disturb, install, next(iter(editions)), replicas[1], seconds)
            memory = []
            for _ in range(_SAMPLES):
                time.sleep(seconds / _SAMPLES)
                memory.append([_megabytes(replica, scraper) for replica in replicas])
            faults = events.result()
    faults += [*stats.failed, *stats.wrong]
    if editions[stats.builds[-1]] != "new":
        faults.append("The release was not in service by the end.")
    return Trial(stats, Counter(editions[build] for build in stats.builds), memory, faults)


def _wait_for(replicas: Sequence[Replica]) -> None:
    for replica in replicas:
        replica.wait_until_ready()


def _disturb(install: Install, build: str, replica: Replica, seconds: int) -> list[str]:
    time.sleep(_RELEASE_AT * seconds)
    install.sense("rollback", NAME, build)
    time.sleep((_RESTART_AT - _RELEASE_AT) * seconds)
    replica.process.terminate()
    status = replica.process.wait(timeout=120)
    replica.start()
    replica.wait_until_ready()
    return [f"The replica exited with status {status}."] if status else []


def _megabytes(replica: Replica, token: str) -> float:
    """Resident memory, or 0 while the replica is down."""
    families = text_string_to_metric_families(replica.get("/metrics", token)[1])
    return sum(family.samples[0].value / 1e6 for family in families if family.name == "process_resident_memory_bytes")


def _row(name: str, stats: LoadStats) -> str:
    if (calls := len(stats.seconds)) < 2:
        raise click.ClickException(f"No calls to {name} succeeded: {stats.failed[:1]}")
    figures = f"{calls:>9,}{stats.rate:>10,.0f}{1000 * stats.percentile(50):>9.0f}{1000 * stats.percentile(99):>9.0f}"
    return f"{name:<14}{figures}{len(stats.failed):>8}{len(stats.wrong):>7}"


if __name__ == "__main__":
    main()

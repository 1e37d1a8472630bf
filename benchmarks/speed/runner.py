"""Runs the speed benchmark, and keeps its raw results."""

import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.environment import settings
from benchmarks.results import this_machine
from benchmarks.speed.calls import calls
from benchmarks.speed.commands import commands, run
from benchmarks.speed.interfaces import COMMAND_LINE, INTERFACES
from benchmarks.speed.pack import write_pack
from sense_pipelines.progress import Progress
from sense_runtime.home import make_folder, sense_home

COMMANDS = "commands"
PARTS = (COMMANDS, *INTERFACES)
SITES = 2_000
GROWTH = 10
FILE = "speed.parquet"
_ROUNDS = 21
_COMMAND_LINE_ROUNDS = 1


@dataclass(frozen=True)
class Timing:
    part: str
    label: str
    sites: int
    scans: bool
    seconds: list[float]


def measure(progress: Progress, sites: int = SITES, parts: Collection[str] = PARTS) -> Iterator[Timing]:
    """The packs have a home of their own, since some commands act on all packs. It keeps their vectors."""
    home = make_folder(sense_home() / "benchmarks" / "speed")
    packs = {size: f"speed-{size}" for size in (sites, GROWTH * sites)}
    with settings(SENSE_HOME=home, SENSE_STATE_URL=""):
        for size, name in packs.items():
            folder = home / "sources" / name
            shutil.rmtree(folder, ignore_errors=True)
            write_pack(folder, name, size)
            with progress.task(f"building {name}", None, "texts"):
                run("build", folder)
            if COMMANDS in parts:
                shutil.rmtree(home / "packs" / name)
                yield from _time_commands(progress, folder, name, size)
        for interface in INTERFACES:
            if interface in parts:
                yield from time_tools(progress, interface, packs)


def _time_commands(progress: Progress, folder: Path, name: str, sites: int) -> Iterator[Timing]:
    with TemporaryDirectory() as scratch:
        listed = list(commands(folder, name, Path(scratch)))
        with progress.task(f"timing the commands on {name}", len(listed), "questions") as advance:
            for command in listed:
                command.prepare()
                started = time.perf_counter()
                own = command.run()
                seconds = own if isinstance(own, float) else time.perf_counter() - started
                yield Timing(COMMANDS, command.label, sites, command.scans, [seconds])
                advance(1)


def time_tools(progress: Progress, interface: str, packs: dict[int, str], rounds: int = _ROUNDS) -> Iterator[Timing]:
    """The packs take turns, a round each. A first round warms a process that stays, and is not counted."""
    numbers = range(1, 1 + _COMMAND_LINE_ROUNDS) if interface == COMMAND_LINE else range(1 + rounds)
    seconds: dict[tuple[str, int, bool], list[float]] = defaultdict(list)
    with ExitStack() as stack, progress.task(f"timing {interface}", len(numbers), "questions") as advance:
        callers = {sites: stack.enter_context(INTERFACES[interface](name)) for sites, name in packs.items()}
        for number in numbers:
            for sites, caller in callers.items():
                session = None
                for call in calls(number):
                    arguments = call.arguments | ({"session": session} if call.tool.startswith("sense_") else {})
                    started = time.perf_counter()
                    session = caller(call.tool, arguments).get("session", session)
                    if number:
                        seconds[call.label, sites, call.scans].append(time.perf_counter() - started)
            advance(1)
    return (Timing(interface, label, sites, scans, times) for (label, sites, scans), times in seconds.items())


def save(timings: Collection[Timing], folder: Path) -> None:
    """Replace the stored timings of the same parts."""
    renewed = {timing.part for timing in timings}
    earlier = [one for one in load(folder)[0] if one.part not in renewed] if (folder / FILE).exists() else []
    table = pa.Table.from_pylist([asdict(timing) for timing in [*earlier, *timings]])
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(table.replace_schema_metadata({"machine": this_machine()}), folder / FILE, compression="zstd")


def load(folder: Path) -> tuple[list[Timing], str]:
    """The timings, and the machine that they were taken on."""
    table = pq.read_table(folder / FILE)
    return [Timing(**row) for row in table.to_pylist()], table.schema.metadata[b"machine"].decode()

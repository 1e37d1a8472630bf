"""`sense build --watch`: builds again whenever the pack or the files of its live sources change."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

import click

from sense_pipelines.defs.run import BuildInterruptedError
from sense_pipelines.maintenance.gc import collect_after_release
from sense_pipelines.sources.fetch.change_detection import file_stamp, source_stamp, watched_sources
from sense_runtime.artifacts.manifest import Manifest
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import bucket_address, load_pack

_MIN_PAUSE_SECONDS = 1
# Each listing of a bucket is charged for.
_BUCKET_PAUSE_SECONDS = 15
# Polling takes at most a tenth of a core, however many files there are.
_PAUSE_PER_POLL = 9
# Files that never stop changing, such as a busy database, are built anyway after this many polls.
_MAX_DEBOUNCE_POLLS = 30


def watch(path: Path, build: Callable[[], Manifest], sleep: Callable[[float], None] = time.sleep) -> NoReturn:
    """Build now, and again whenever the pack's files change. It polls, since network drives send no events."""
    polls = _polls(path, sleep)
    stamps, started = next(polls), datetime.now(UTC).replace(microsecond=0)
    made: set[str] = set()
    while True:
        try:
            manifest = build()
            if manifest.created >= started:
                made.add(manifest.id)
            keep = load_pack(path).pack.keep_builds
            if len(made) > keep + 1:  # A build for every saved file would soon fill the disk.
                collect_after_release(manifest.pack.name, keep, only=made)
        except BuildInterruptedError:
            raise
        except (SenseError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
        click.echo(_status_line(path), err=True)
        built = stamps  # From before the build, so a change during it is not missed.
        while stamps == built:
            stamps = next(polls)
        for _ in range(_MAX_DEBOUNCE_POLLS):
            before, stamps = stamps, next(polls)
            if stamps == before:
                break


def _polls(path: Path, sleep: Callable[[float], None]) -> Iterator[list[str]]:
    """The stamps of the pack's files, with a pause before each poll but the first."""
    while True:
        started = time.process_time()
        pause, stamps = _MIN_PAUSE_SECONDS, [file_stamp([path, path.with_name(GOLD_FILE)])]
        with suppress(SenseError):  # The build says what is wrong with pack.json.
            pack_file = load_pack(path)
            stamps += [file_stamp(pack_file.paths[1:])] if pack_file.base else []
            stamps += [source_stamp(name, pack_file) for name in watched_sources(pack_file.pack)]
            pause = _BUCKET_PAUSE_SECONDS if any(map(bucket_address, pack_file.pack.sources.values())) else pause
        seconds = time.process_time() - started
        yield stamps
        sleep(max(pause, _PAUSE_PER_POLL * seconds))


def _status_line(path: Path) -> str:
    watched, caveat = [path.name], ""
    with suppress(SenseError):
        pack = load_pack(path).pack
        watched += watched_sources(pack)
        if remote := [name for name, spec in pack.sources.items() if spec.path is None and spec.url is None]:
            caveat = f" Changes in {', '.join(remote)} are not seen, but each build reads them; a schedule suits that."
    return f"Watching {', '.join(watched)}.{caveat} Stop with Ctrl+C."

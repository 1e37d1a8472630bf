"""The mishaps. Each trial yields how it ended, and raises `Broken` if the live build or the next one suffers."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from benchmarks.crashes.versioned_pack import Broken, Build, Subject
from sense_runtime.hashing import files_under

# A first build also sets up Dagster's databases and the caches.
_FIRST_BUILD_EVERY = 5
_DISK_MB = 200
_LOG_BYTES = 4_096


def kills(subject: Subject, scratch: Path, chance: Random, count: int) -> Iterator[str]:
    """Each dies at a random share of the CPU time that such a build takes. One that ends too soon is not counted."""
    subject.use_home(scratch / "home")
    seconds = {first: _timed(subject) for first in (True, False)}
    live: int | None = subject.version
    while count:
        if first := count % _FIRST_BUILD_EVERY == 0:
            shutil.rmtree(scratch / "home")
            live = None
        build = subject.start(version := subject.change(), cpu_seconds=chance.random() * seconds[first])
        if (status := build.status()) > 0:
            build.must_succeed()
        released = subject.must_serve(live, version) == version
        subject.must_build(live := version)
        if status:
            count -= 1
            yield f"{'first build' if first else 'rebuild'} killed {'after release' if released else _place(build)}"


def races(subject: Subject, scratch: Path, chance: Random, count: int) -> Iterator[str]:
    """Two builds of one pack at once, of the same version or of two. The first pair starts from nothing."""
    subject.use_home(scratch / "home")
    for number in range(count):
        versions = [subject.change(), subject.change()] if number % 2 else [subject.change()] * 2
        one = subject.start(versions[0])
        time.sleep(chance.random() if number else 0)
        for build in (subject.start(versions[1]), one):
            build.must_succeed()
        subject.must_serve(*versions)
        subject.must_build(subject.change())
        yield f"both succeeded, with {'two versions' if number % 2 else 'one version'}"


def full_disks(subject: Subject, scratch: Path, chance: Random, count: int) -> Iterator[str]:
    """A build that has only a random share of the space that it needs."""
    with _small_disk(disk := scratch / "disk") as mounted:
        subject.use_home(disk / "home")
        subject.must_build(subject.change())
        before = shutil.disk_usage(disk).free
        subject.must_build(live := subject.change())
        largest = max(file.stat().st_size for file in files_under(disk).values())
        needed = before - shutil.disk_usage(disk).free if mounted else largest
        for number in range(count):
            # One in each stretch, since the steps that write most would otherwise get nearly all.
            room = int(needed * ((number + chance.random()) / count) ** 2)
            version = subject.change()
            if mounted:
                (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
            build = subject.start(version, largest_file=None if mounted else max(room, _LOG_BYTES))
            status, printed = build.status(), build.printed
            if status and (status != 1 or "Traceback" in printed or "internal error" in printed):
                raise Broken(f"With {room:,} bytes free, a build ended with status {status}:\n{printed}")
            subject.must_serve(*([live, version] if status else [version]))
            (disk / "filler").unlink(missing_ok=True)
            outcome = f"refused {_place(build)}" if status else "succeeded"
            subject.must_build(live := version)
            yield f"{'full tmpfs' if mounted else 'file size limit'}: {outcome}"


@contextmanager
def _small_disk(folder: Path) -> Iterator[bool]:
    """False where this user may not mount one."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={_DISK_MB}m", "tmpfs", str(folder)]
    mounted = subprocess.run(command, capture_output=True).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", str(folder)], check=True)


def _timed(subject: Subject) -> float:
    (build := subject.start(subject.change())).must_succeed()
    return build.cpu_seconds


def _place(build: Build) -> str:
    """The last asset that it had finished."""
    done = [line.split()[0] for line in build.printed.splitlines() if line.startswith("  ") and line.endswith(" s")]
    return next((f"after {name.split('/')[0]}" for name in reversed(done) if name != "check"), "before any asset")

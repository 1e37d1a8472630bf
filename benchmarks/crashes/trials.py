"""Fault injection: kills, races and full disks. Each trial yields its outcome, or raises `InvariantError`."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from benchmarks.crashes.versioned_pack import BuildProcess, InvariantError, VersionedPack
from sense_runtime.hashing import files_under

# A first build also sets up Dagster's databases and the caches.
_FIRST_BUILD_EVERY = 5
_DISK_MB = 200
_LOG_BYTES = 4_096


def kills(pack: VersionedPack, scratch: Path, rng: Random, count: int) -> Iterator[str]:
    """Each dies at a random share of the CPU time that such a build takes. One that ends too soon is not counted."""
    pack.use_home(scratch / "home")
    seconds = {first: _timed(pack) for first in (True, False)}
    live: int | None = pack.version
    while count:
        if first := count % _FIRST_BUILD_EVERY == 0:
            shutil.rmtree(scratch / "home")
            live = None
        build = pack.start(version := pack.change(), cpu_seconds=rng.random() * seconds[first])
        if (status := build.status()) > 0:
            build.assert_succeeds()
        released = pack.assert_serves(live, version) == version
        pack.assert_builds(live := version)
        if status:
            count -= 1
            when = "after release" if released else _last_asset(build)
            yield f"{'first build' if first else 'rebuild'} killed {when}"


def races(pack: VersionedPack, scratch: Path, rng: Random, count: int) -> Iterator[str]:
    """Two builds of one pack at once, of the same version or of two. The first pair starts from nothing."""
    pack.use_home(scratch / "home")
    for number in range(count):
        versions = [pack.change(), pack.change()] if number % 2 else [pack.change()] * 2
        one = pack.start(versions[0])
        time.sleep(rng.random() if number else 0)
        for build in (pack.start(versions[1]), one):
            build.assert_succeeds()
        pack.assert_serves(*versions)
        pack.assert_builds(pack.change())
        yield f"both succeeded, with {'two versions' if number % 2 else 'one version'}"


def full_disks(pack: VersionedPack, scratch: Path, rng: Random, count: int) -> Iterator[str]:
    """A build that has only a random share of the space that it needs."""
    with _small_disk(disk := scratch / "disk") as mounted:
        pack.use_home(disk / "home")
        pack.assert_builds(pack.change())
        before = shutil.disk_usage(disk).free
        pack.assert_builds(live := pack.change())
        largest = max(file.stat().st_size for file in files_under(disk).values())
        needed = before - shutil.disk_usage(disk).free if mounted else largest
        for number in range(count):
            # One in each stretch, since the steps that write most would otherwise get nearly all.
            room = int(needed * ((number + rng.random()) / count) ** 2)
            version = pack.change()
            if mounted:
                (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
            build = pack.start(version, largest_file=None if mounted else max(room, _LOG_BYTES))
            status, printed = build.status(), build.printed
            if status and (status != 1 or "Traceback" in printed or "internal error" in printed):
                raise InvariantError(f"With {room:,} bytes free, a build ended with status {status}:\n{printed}")
            pack.assert_serves(*([live, version] if status else [version]))
            (disk / "filler").unlink(missing_ok=True)
            outcome = f"refused {_last_asset(build)}" if status else "succeeded"
            pack.assert_builds(live := version)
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


def _timed(pack: VersionedPack) -> float:
    (build := pack.start(pack.change())).assert_succeeds()
    return build.cpu_seconds


def _last_asset(build: BuildProcess) -> str:
    """The last asset that it had finished."""
    done = [line.split()[0] for line in build.printed.splitlines() if line.startswith("  ") and line.endswith(" s")]
    return next((f"after {name.split('/')[0]}" for name in reversed(done) if name != "check"), "before any asset")

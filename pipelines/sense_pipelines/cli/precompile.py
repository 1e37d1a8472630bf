"""Compiles the kernels and the bytecode of a new install beside its first build, so that no question waits for them.

Numba compiles a kernel for the types that it is called with, and Python a module when it is imported. So a process of
its own builds the demo in a temporary home, with the `hash` embedder, and asks it the demo's questions.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from sense_pipelines.discovery import bundled
from sense_pipelines.progress import LoggedProgress, Progress
from sense_runtime.hashing import hash_value
from sense_runtime.kernels.cache import SOURCE_HASH, cache_folder
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.pack.loading import PACK_FILE, load_pack, read_json
from sense_runtime.plugins import DISTRIBUTION

# What commands and servers import, and a question through Python does not.
_OTHER_MODULES = ("cli.ask", "cli.call", "cli.serve", "server.protocol", "server.stdio", "server.watchers", "sql.lint")


@contextmanager
def precompiling(progress: Progress) -> Iterator[None]:
    """Runs beside the block, and is waited for if the block succeeds. It does nothing once it has been done."""
    if (stamp := _stamp()) is None or stamp.exists():
        yield
        return
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SENSE_")}
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment | {"SENSE_HOME": home},
        )
        try:
            yield
            with progress.step("compiling search kernels, once"):
                process.wait()
        finally:
            process.kill()
            process.wait()
    # After a failure too, or every build would wait for it again. What it missed is compiled on first use.
    with suppress(OSError):
        stamp.touch()


def _stamp() -> Path | None:
    """It has the ending of Numba's own files, so that whoever clears those clears it too."""
    install = hash_value([__file__, sys.version, version(DISTRIBUTION), version("numba"), SOURCE_HASH])
    return (folder := cache_folder()) and folder / f"precompiled-{install[:12]}.nbi"


def _use_every_tool() -> None:
    from sense_pipelines.build.benchmarking import scratch_build
    from sense_runtime.engine.pack import leased_build
    from sense_runtime.engine.warmup import warm
    from sense_runtime.evaluation.gold import GOLD_FILE

    demo = load_pack(bundled("packs/demo") / PACK_FILE)
    quick = replace(demo, pack=demo.pack.model_copy(update={"embedder": EmbedderSpec(provider="hash")}))
    with scratch_build(quick, LoggedProgress(print)) as engine, leased_build(engine) as build:
        for case in read_json(demo.folder / GOLD_FILE)["sets"]["gold"]:
            engine.ask(case["question"])
        warm(build)
    for module in _OTHER_MODULES:
        import_module(f"sense_runtime.{module}")


if __name__ == "__main__":
    _use_every_tool()

"""Runs `sense build` in a process of its own, and measures it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click


@dataclass(frozen=True)
class TimedBuild:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    result: dict[str, Any]
    """What `--json` printed."""


def timed_build(folder: Path, failure: str) -> TimedBuild:
    """The pack in `folder`, with `folder/home` as its SENSE_HOME."""
    started = time.monotonic()
    with (folder / "result.json").open("wb") as output:
        command = [sys.executable, "-m", "sense_runtime.cli", "build", str(folder), "--json"]
        child = subprocess.Popen(command, stdout=output, env=os.environ | {"SENSE_HOME": str(folder / "home")})
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise click.ClickException(failure)
    seconds, result = time.monotonic() - started, json.loads((folder / "result.json").read_bytes())
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return TimedBuild(seconds, usage.ru_utime + usage.ru_stime, peak_mb, result)

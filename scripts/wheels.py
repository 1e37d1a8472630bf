"""Fails unless what `make demo` installs has binary wheels on each supported platform and Python. Needs uv."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from scripts.platforms import PLATFORMS, Platform

_AT_ONCE = 7


def fault(platform: Platform, python: str) -> str:
    """The pins satisfy pyproject.toml, so where they resolve an install without them does too."""
    wanted = ["pyproject.toml", "--extra", "test", "--constraint", "constraints.txt", "--only-binary", ":all:"]
    target = ["--python-platform", platform.target, "--python-version", python]
    macos = {"MACOSX_DEPLOYMENT_TARGET": f"{platform.oldest[0]}.0"} if platform.system == "Darwin" else {}
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", *wanted, *target]
    done = subprocess.run(command, env=os.environ | macos, capture_output=True, text=True)
    return f"{platform.name}, Python {python}: {done.stderr}" if done.returncode else ""


if __name__ == "__main__":
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        checks = [pool.submit(fault, platform, python) for platform in PLATFORMS for python in platform.pythons]
    if faults := "".join(check.result() for check in checks):
        sys.exit(faults)
    print(f"Binary wheels resolve for all {len(checks)} pairs of a platform and a Python.")

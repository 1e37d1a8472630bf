"""Where every dependency has a binary wheel. Run as a script, it refuses any other machine or Python.

`make` runs it before anything is installed, so it keeps to the standard library and the syntax of Python 3.6.
"""

import platform
import sys
import sysconfig
from typing import NamedTuple


class Platform(NamedTuple):
    name: str
    """As the README gives it."""
    system: str
    machine: str
    oldest: "tuple[int, ...]"
    """The oldest version of glibc, macOS or Windows."""
    pythons: "tuple[str, ...]"
    target: str
    """Its name for `uv pip compile --python-platform`."""

    def describe(self) -> str:
        return f"{self.name}, with Python {self.pythons[0]} to {self.pythons[-1]}"


# Kùzu has wheels for Python 3.14 on Linux alone, and LanceDB has none for Intel Macs.
_PYTHONS = ("3.11", "3.12", "3.13")
_LINUX_PYTHONS = (*_PYTHONS, "3.14")
PLATFORMS = (
    Platform("Linux x86-64 (glibc 2.28 or later)", "Linux", "x86_64", (2, 28), _LINUX_PYTHONS, "x86_64-manylinux_2_28"),
    Platform(
        "Linux Arm64 (glibc 2.28 or later)", "Linux", "aarch64", (2, 28), _LINUX_PYTHONS, "aarch64-manylinux_2_28"
    ),
    Platform("macOS 14 or later on Apple silicon", "Darwin", "arm64", (14,), _PYTHONS, "aarch64-apple-darwin"),
    Platform("Windows 10 or later on x86-64", "Windows", "win-amd64", (10,), _PYTHONS, "x86_64-pc-windows-msvc"),
)


def refusal(system: str, machine: str, release: str, python: str) -> "str | None":
    """Why Sense cannot be installed there. `release` is that of glibc, macOS or Windows, and empty for another libc."""
    version = tuple(int(part) for part in release.split(".") if part.isdigit())
    for known in PLATFORMS:
        if (system, machine) == (known.system, known.machine) and version >= known.oldest:
            if python in known.pythons:
                return None
            return (
                f"Sense needs Python {known.pythons[0]} to {known.pythons[-1]} here, and this is {python}. "
                f"Name another: make demo PYTHON=python{known.pythons[-1]}"
            )
    found = {"Linux": f"glibc {release}" if release else "no glibc"}.get(system, f"version {release or 'unknown'}")
    supported = "".join(f"\n  {known.describe()}" for known in PLATFORMS)
    return f"Some of Sense's dependencies are not built for {system} on {machine} ({found}). It runs on:{supported}"


def this_machine() -> "tuple[str, str, str, str]":
    system, (libc, libc_release) = platform.system(), platform.libc_ver()
    releases = {"Darwin": platform.mac_ver()[0], "Windows": platform.version()}
    # Windows on Arm also runs a Python that is built for x86-64.
    machine = sysconfig.get_platform() if system == "Windows" else platform.machine()
    python = ".".join(platform.python_version_tuple()[:2])
    if sys.implementation.name != "cpython":
        python += f" ({sys.implementation.name})"
    elif sysconfig.get_config_var("Py_GIL_DISABLED"):
        python += " (free-threaded)"
    elif sys.maxsize < 2**32:
        python += " (32-bit)"
    return system, machine, releases.get(system, libc_release if libc == "glibc" else ""), python


if __name__ == "__main__":
    sys.exit(refusal(*this_machine()))

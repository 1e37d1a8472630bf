"""Runs the commands of an installed Sense: this one, or another version to compare it with."""

import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import click

from sense_runtime.home import sense_home

PYTHON = click.Path(exists=True, dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class Install:
    python: Path = Path(sys.executable)
    settings: Mapping[str, str] = field(default_factory=dict)
    """Environment variables, beside those of this process."""

    @classmethod
    def other(cls, python: Path, home: Path) -> Self:
        """The Sense that another Python has. It must not find this one on the import path, nor share its builds."""
        return cls(python.absolute(), {"PYTHONPATH": "", "SENSE_HOME": str(home)})

    def with_settings(self, **settings: str) -> Self:
        return replace(self, settings={**self.settings, **settings})

    @property
    def home(self) -> Path:
        return Path(self.settings.get("SENSE_HOME") or sense_home())

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.settings}

    def command(self, *arguments: str) -> list[str]:
        """The command line of `sense` with these arguments."""
        return [str(self.python), "-P", "-m", "sense_runtime.cli", *arguments]

    def run(self, command: list[str]) -> str:
        done = subprocess.run(command, env=self.environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise click.ClickException(f"{' '.join(command)} failed: {done.stderr[-2_000:]}")
        return done.stdout

    def sense(self, *arguments: str) -> str:
        return self.run(self.command(*arguments))


THIS_INSTALL = Install()

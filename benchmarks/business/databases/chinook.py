"""Chinook, a music store: Luis Rocha (MIT)."""

import shutil
from pathlib import Path
from typing import Any

from benchmarks import data


def write(folder: Path) -> dict[str, Any]:
    shutil.copyfile(data.file("chinook/Chinook_Sqlite.sqlite"), folder / "chinook.sqlite")
    return {"chinook": {"type": "sqlite", "path": "chinook.sqlite"}}

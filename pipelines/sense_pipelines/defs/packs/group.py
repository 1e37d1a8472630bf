"""A pack as a Dagster asset group: the names of its assets and jobs, which survive a broken pack.json."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
from pydantic import BaseModel, ValidationError

from sense_pipelines.build.step_table import checks_for
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_pipelines.progress import Progress
from sense_pipelines.sources.registry import reader_for
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.hashing import hash_value
from sense_runtime.home import sense_home, write_atomically
from sense_runtime.pack.loading import PackFile


class PackOutline(BaseModel):
    """What Dagster needs to show a pack. It is cached, so it has only names: a pack.json may hold a password."""

    name: str
    sources: dict[str, str] = {}
    """The kind of data that each source provides."""
    checks: dict[str, str] = {}
    """The asset of each check."""
    schedule: str | None = None
    is_scored: bool = False
    score_schedule: str | None = None

    @classmethod
    def of(cls, pack_file: PackFile) -> "PackOutline":
        pack = pack_file.pack
        return cls(
            name=pack.name,
            sources={name: reader_for(spec).provides for name, spec in pack.sources.items()},
            checks={check.name: check.asset for check in checks_for(pack)},
            schedule=pack.schedule,
            is_scored=(pack_file.folder / GOLD_FILE).is_file(),
            score_schedule=pack.benchmark.schedule,
        )

    def can_run(self, planned: "PackOutline") -> bool:
        """Whether a run that was planned for that outline has the right steps for this one."""
        is_same = (self.name, self.sources) == (planned.name, planned.sources)
        return is_same and planned.checks.items() <= self.checks.items()


@dataclass(frozen=True)
class BrokenPack:
    """Its assets, jobs and schedules are as they last were, and every run of them fails with the cause."""

    outline: PackOutline
    cause: str


def save_outline(path: Path, outline: PackOutline) -> None:
    with suppress(OSError):  # A full disk must not take the pack out of the UI.
        if load_outline(path) != outline:
            write_atomically(_file(path), outline.model_dump_json())


def load_outline(path: Path) -> PackOutline | None:
    """The outline of the pack.json at this path, from when it last loaded."""
    try:
        return PackOutline.model_validate_json(_file(path).read_bytes())
    except (OSError, ValidationError):
        return None


def _file(path: Path) -> Path:
    return sense_home() / "cache" / "outlines" / f"{hash_value(str(path))}.json"


class PackGroup:
    def __init__(self, pack: PackFile | BrokenPack, prefix: str = "", progress: Progress | None = None) -> None:
        """Without `progress`, steps report theirs to Dagster's log."""
        self.pack, self.progress = pack, progress
        self.outline = PackOutline.of(pack) if isinstance(pack, PackFile) else pack.outline
        self._key_prefix = [*filter(None, [prefix]), dagster_name(self.outline.name)]
        self.name = "_".join(self._key_prefix)
        self.build_job, self.score_job = f"build_{self.name}", f"score_{self.name}"

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self._key_prefix, *map(dagster_name, asset.split("/"))])

    def describe(self, description: str | None) -> str | None:
        """For a broken pack, the cause replaces every description."""
        return f"Cannot be built. {self.pack.cause}" if isinstance(self.pack, BrokenPack) else description

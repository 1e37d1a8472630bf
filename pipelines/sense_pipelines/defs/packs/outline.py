"""A pack's outline of sources and checks, cached so that the pack stays in the UI while its pack.json is broken."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sense_pipelines.build.step_table import checks_for
from sense_pipelines.sources.loading import reader_for
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.hashing import hash_value
from sense_runtime.home import sense_home, write_atomically
from sense_runtime.pack.loading import PackFile


class PackOutline(BaseModel):
    """What Dagster needs to show a pack. It is cached, so it has only names: a pack.json may hold a password."""

    name: str
    sources: dict[str, tuple[str, ...]] = {}
    """The kinds of data that each source provides."""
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
            sources={name: reader_for(spec).kinds for name, spec in pack.sources.items()},
            checks={check.name: check.asset for check in checks_for(pack)},
            schedule=pack.schedule,
            is_scored=(pack_file.folder / GOLD_FILE).is_file(),
            score_schedule=pack.benchmark.schedule,
        )

    def matches_plan(self, planned: "PackOutline") -> bool:
        """Whether a run planned from `planned` still fits: the same name and sources, and no check removed."""
        is_same = (self.name, self.sources) == (planned.name, planned.sources)
        return is_same and planned.checks.items() <= self.checks.items()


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

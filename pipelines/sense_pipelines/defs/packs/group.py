"""A pack as a Dagster asset group: the names of its assets and jobs, which survive a broken pack.json."""

from dataclasses import dataclass

import dagster as dg

from sense_pipelines.defs.packs.outline import PackOutline
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_pipelines.progress import Progress
from sense_runtime.pack.loading import PackFile


@dataclass(frozen=True)
class BrokenPack:
    """A pack whose pack.json does not load. It keeps its last assets and jobs, and every run fails with the cause."""

    outline: PackOutline
    cause: str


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
        """The description to show in the UI: the one given or, for a broken pack, why it cannot be built."""
        return f"Cannot be built. {self.pack.cause}" if isinstance(self.pack, BrokenPack) else description

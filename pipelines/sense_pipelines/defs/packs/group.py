"""A pack as a Dagster asset group: the names of its assets and jobs, which survive a broken pack.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from sense_pipelines.defs.packs.outline import PackOutline
from sense_pipelines.defs.packs.tables import Dependency, TableDeps, asset_name, live_tables, table_deps
from sense_pipelines.maintenance.dagster_instance.reporting import dagster_name
from sense_pipelines.progress import Progress
from sense_runtime.pack.loading import PackFile

MANY_TABLES = 50
"""More would crowd a group's graph, and Dagster takes tens of milliseconds to record each in a run."""
Upstream = Mapping[str, Sequence[Dependency]]
"""By a source's name, the assets of another project that write it."""


@dataclass(frozen=True)
class BrokenPack:
    """A pack whose pack.json does not load. It keeps its last assets and jobs, and every run fails with the cause."""

    outline: PackOutline
    cause: str


class PackGroup:
    def __init__(
        self,
        pack: PackFile | BrokenPack,
        prefix: str = "",
        progress: Progress | None = None,
        upstream: Upstream | None = None,
        *,
        for_one_run: bool = False,
    ) -> None:
        """Without `progress`, steps report theirs to Dagster's log.

        Definitions that are `for_one_run` are never shown, so they do without the assets of many tables.
        """
        self._for_one_run = for_one_run
        self.pack, self.progress, self.upstream = pack, progress, upstream or {}
        self.outline = PackOutline.of(pack) if isinstance(pack, PackFile) else pack.outline
        self._key_prefix = [*filter(None, [prefix]), dagster_name(self.outline.name)]
        self.name = "_".join(self._key_prefix)
        self.build_job, self.score_job = f"build_{self.name}", f"score_{self.name}"

    @cached_property
    def tables(self) -> TableDeps:
        """The tables that have an asset."""
        live = [table for table in live_tables(self.outline.name) if table.partition(".")[0] in self._sources]
        found: dict[str, Sequence[dg.AssetKey]] = dict.fromkeys(live, ())
        for name, spec in self.pack.pack.sources.items() if isinstance(self.pack, PackFile) else ():
            found |= table_deps(name, spec, self.upstream.get(name, ()), live)
        return {} if self._for_one_run and len(found) > MANY_TABLES else found

    @cached_property
    def _sources(self) -> dict[str, str]:
        return {name.lower(): name for name in self.outline.sources}

    def source_key(self, table: str) -> dg.AssetKey:
        return self.key(f"sources/{self._sources[table.partition('.')[0]]}")

    def table_key(self, table: str) -> dg.AssetKey:
        return self.key(asset_name(table))

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self._key_prefix, *map(dagster_name, asset.split("/"))])

    def describe(self, description: str | None) -> str | None:
        """The description to show in the UI: the one given or, for a broken pack, why it cannot be built."""
        return f"Cannot be built. {self.pack.cause}" if isinstance(self.pack, BrokenPack) else description

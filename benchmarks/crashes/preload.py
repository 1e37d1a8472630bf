"""Imports a build's dependencies in the fork server, so that each forked build starts with them loaded."""

import gc
import warnings
from importlib import import_module

_STORAGES = [f"dagster._core.storage.{name}.sqlite" for name in ("runs", "event_log", "schedules")]
_OURS = [f"sense_pipelines.{name}" for name in ("defs.run", "cli.build", "cli.progress_bars")]

for module in [
    *_OURS,
    "sense_pipelines.defs.assets.embedding_map.drawing",
    *_STORAGES,
    "kuzu",
    "lancedb",
    "pandas",
    "polars",
]:
    import_module(module)
# LanceDB warns against forking in the middle of its work, and here it has done none.
warnings.filterwarnings("ignore", "lancedb fork support")
gc.freeze()

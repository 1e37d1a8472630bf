"""Preloaded by the fork server, so that each build starts with its imports done."""

import gc
import warnings
from importlib import import_module

_STORAGES = [f"dagster._core.storage.{name}.sqlite" for name in ("runs", "event_log", "schedules")]
_MODULES = ("defs.run", "cli.build", "cli.progress_bars", "defs.assets.embedding_map.drawing")
_OURS = [f"sense_pipelines.{name}" for name in _MODULES]

for module in [*_OURS, *_STORAGES, "kuzu", "lancedb", "pandas", "polars"]:
    import_module(module)
# LanceDB warns about forking in the middle of its work, and here it has done none.
warnings.filterwarnings("ignore", "lancedb fork support")
gc.freeze()

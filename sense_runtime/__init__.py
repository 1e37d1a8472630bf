"""Serves Sense builds. The names in `__all__` are the public interface; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sense_runtime.artifacts.stores import Stores
    from sense_runtime.engine import Engine, Navigator, Result, open_pack
    from sense_runtime.errors import SenseError
    from sense_runtime.models.embedding.base import Embedder
    from sense_runtime.pack.embedder import EmbedderIdentity, EmbedderSpec
    from sense_runtime.routing.evidence import Citation, Evidence, Finding, Signal
    from sense_runtime.tools.protocol import DataTool

__all__ = [
    "Citation",
    "DataTool",
    "Embedder",
    "EmbedderIdentity",
    "EmbedderSpec",
    "Engine",
    "Evidence",
    "Finding",
    "Navigator",
    "Result",
    "SenseError",
    "Signal",
    "Stores",
    "open_pack",
]

# Lightest first. They are imported on first use, so that a SQL worker starts without the engine.
_MODULES = ("errors", "pack.embedder", "tools.protocol", "routing.evidence", "engine", "models.embedding.base")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    modules = (import_module(f"{__name__}.{module_name}") for module_name in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))

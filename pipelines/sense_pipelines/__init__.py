"""Builds packs with Dagster. The names in `__all__` are the public interface; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sense_pipelines.sources.base import Fetched, Reader, SourceFile, SourceTable, Triple
from sense_runtime.artifacts.catalog import ForeignKey
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.chunking.document import Document

if TYPE_CHECKING:
    from sense_pipelines.defs.component import PackComponent
    from sense_pipelines.defs.project import add_packs

__all__ = [
    "Document",
    "Fetched",
    "ForeignKey",
    "LoadReport",
    "PackComponent",
    "Reader",
    "SourceFile",
    "SourceTable",
    "Triple",
    "add_packs",
]
# Dagster takes seconds to import, which a reader or a command that does not build is spared.
_LAZY = {"PackComponent": "component", "add_packs": "project"}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"{__name__}.defs.{_LAZY[name]}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    """`dg` finds the component by this."""
    return __all__

"""Read-only access to the artifacts of one build, finished or not. Each store opens on first use."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sense_runtime.artifacts.database import Database
from sense_runtime.pack.embedder import EmbedderIdentity
from sense_runtime.pack.model import Settings
from sense_runtime.pack.semantics import Semantics
from sense_runtime.state.sqlite import SqliteState
from sense_runtime.state.store import StateStore

# The stores' libraries are imported on first use, so that a server lists its tools at once.
if TYPE_CHECKING:
    from sense_runtime.artifacts.catalog import Catalog
    from sense_runtime.artifacts.dbt import DbtProject
    from sense_runtime.artifacts.documents import Documents
    from sense_runtime.artifacts.index import Index
    from sense_runtime.artifacts.phrases import PhraseIndex
    from sense_runtime.artifacts.rows import RowIndex
    from sense_runtime.models.embedding.base import Embedder
    from sense_runtime.models.embedding.loader import ModelLoader
    from sense_runtime.models.embedding.similarity import Similarity

T = TypeVar("T")


class Stores:
    """A build's artifacts, as the tools read them. Safe to share between threads."""

    def __init__(
        self,
        folders: Mapping[str, Path],
        settings: Settings,
        identity: EmbedderIdentity,
        open_database: Callable[[Path], Database],
        state: StateStore | None = None,
    ) -> None:
        self.state: StateStore = state or SqliteState(None)
        self.settings = settings
        self._folders = folders
        self._open_database = open_database
        self.identity = identity
        self._opened: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def folder(self, artifact: str) -> Path:
        return self._folders[artifact]

    def derived(self, function: Callable[["Stores"], T]) -> T:
        """`function(self)`, computed once. The function is the cache key, so pass a module-level one."""
        return self._once(function, lambda: function(self))

    @property
    def catalog(self) -> "Catalog":
        from sense_runtime.artifacts import catalog, layout

        file = self._folders[layout.TABLES] / layout.CATALOG_FILE
        return self._once("catalog", lambda: catalog.Catalog.model_validate_json(file.read_bytes()))

    @property
    def semantics(self) -> Semantics:
        """What the pack declares, with its imports merged in. A build of format 1 has no such folder."""
        from sense_runtime.artifacts import layout

        if not (folder := self._folders.get(layout.SEMANTICS)):
            return Semantics()
        return self._once(
            "semantics", lambda: Semantics.model_validate_json((folder / layout.SEMANTICS_FILE).read_bytes())
        )

    @property
    def dbt_projects(self) -> "list[DbtProject]":
        from sense_runtime.artifacts import dbt, layout

        return self._once("dbt", lambda: dbt.read_dbt_projects(self._folders.get(layout.SEMANTICS)))

    @property
    def values(self) -> "PhraseIndex":
        """The distinct short text values of every column."""
        from sense_runtime.artifacts import layout, phrases

        return self._once("values", lambda: phrases.PhraseIndex(self._folders[layout.TABLES] / layout.VALUES_FILE))

    @property
    def database(self) -> Database:
        from sense_runtime.artifacts import layout

        return self._once("database", lambda: self._open_database(self._folders[layout.TABLES] / layout.DATABASE_FILE))

    @property
    def documents(self) -> "Documents":
        from sense_runtime.artifacts import documents, layout

        return self._once("documents", lambda: documents.Documents(self._folders[layout.CHUNKS]))

    @property
    def index(self) -> "Index":
        from sense_runtime.artifacts import index, layout

        return self._once("index", lambda: index.Index(self._folders[layout.INDEX]))

    @property
    def rows(self) -> "RowIndex":
        from sense_runtime.artifacts import layout, rows

        return self._once("rows", lambda: rows.RowIndex(self._folders[layout.ROWS]))

    @property
    def embedder(self) -> "Embedder":
        """In a served call, this raises `StillLoadingError` rather than wait long for the model."""
        return self.model_loader.get()

    @property
    def model_loader(self) -> "ModelLoader":
        from sense_runtime.models.embedding.loader import ModelLoader

        return self._once("embedder", lambda: ModelLoader(self.identity))

    @property
    def similarity(self) -> "Similarity | None":
        """None while the model is loading, and for one that knows nothing of meaning."""
        from sense_runtime.models.embedding.loader import StillLoadingError
        from sense_runtime.models.embedding.similarity import Similarity

        try:
            found = self._once("similarity", lambda: Similarity(self.embedder))
        except StillLoadingError:
            return None
        return found if found.scale else None

    def close(self) -> None:
        opened, self._opened = self._opened, {}
        for store in opened.values():
            if hasattr(store, "close"):
                store.close()

    def _once(self, key: object, function: Callable[[], T]) -> T:
        if key not in self._opened:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._opened:
                    self._opened[key] = function()
        return cast(T, self._opened[key])

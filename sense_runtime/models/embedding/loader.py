"""Loads a build's embedder once, so that a server's calls need not wait minutes for a large or sleeping model."""

import threading
import time
from concurrent.futures import Future, wait

from sense_runtime.concurrency.cancellation import is_serving, raise_if_cancelled
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.models.embedding.base import Embedder, open_embedder
from sense_runtime.pack.embedder import EmbedderIdentity

_WAIT_SECONDS = 0.1


class StillLoadingError(SenseError):
    """A served call stopped waiting for the model, which continues to load."""


class ModelLoader:
    def __init__(self, identity: EmbedderIdentity) -> None:
        self._identity = identity
        self._lock = threading.Lock()
        self._loading: Future[Embedder] | None = None
        self._deadline = 0.0

    def get(self) -> Embedder:
        loading = self.loading()
        while is_serving() and not loading.done() and not wait([loading], _WAIT_SECONDS).done:
            raise_if_cancelled()
            if time.monotonic() > self._deadline:
                raise StillLoadingError(
                    f"The embedding model {self._identity.model} is still loading. "
                    "Try again shortly, or use vector_search with mode 'keyword'."
                )
        return loading.result()

    def loading(self, in_background: bool = False) -> Future[Embedder]:
        """The load that is under way or has succeeded. After a failure it starts anew.

        Much of it reads and hashes files, which in the background overlaps with the caller's imports.
        """
        with self._lock:
            if self._loading is None or (self._loading.done() and self._loading.exception()):
                self._loading, self._deadline = Future(), time.monotonic() + Limit.MODEL_WAIT_SECONDS.get()
                if (serving := is_serving()) or in_background:
                    threading.Thread(target=self._load, args=(self._loading, serving), daemon=serving).start()
                else:
                    self._load(self._loading, False)
            return self._loading

    def _load(self, loading: Future[Embedder], warm_up: bool) -> None:
        try:
            embedder = open_embedder(self._identity)
            if warm_up:  # Many models load only on their first text.
                embedder.embed_queries(["What is there?"])
            loading.set_result(embedder)
        except BaseException as error:
            loading.set_exception(error)

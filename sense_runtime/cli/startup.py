"""Makes a command start and end quickly. These change the whole process, so the Python interface does without them."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sense_runtime import plugins


@contextmanager
def gc_frozen() -> Iterator[None]:
    """Startup makes many objects and no garbage, so collecting them, then or later, would only take time."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def without_library_threads() -> None:
    """A call's matrices and batches are small, and these libraries' idle threads spin. Call it before they load."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


@contextmanager
def short_lived() -> Iterator[None]:
    """Decorates a command that makes one call and ends, so that nearly all of its time is the start and the exit.

    It leaves alone a program that runs the command in process with its own stream, and whatever a plug-in may need.
    """
    if sys.stdout is not sys.__stdout__ or plugins.has_foreign("tools", "embedders"):
        yield
        return
    succeeded = False

    @atexit.register  # Before the libraries register theirs, so that it runs after them.
    def skip_teardown() -> None:
        if succeeded:  # Freeing the model and the compiler, object by object, would take a tenth of a second.
            sys.stdout.flush()
            os._exit(0)

    without_library_threads()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Looking for them reads every package's metadata.
    with gc_frozen():
        _keep_pandas_from_arrow()
        yield
    succeeded = True


def _keep_pandas_from_arrow() -> None:
    """Arrow imports pandas, if it can, to test whether its first value is a Series. It tries only once."""
    import pyarrow as pa

    class NoPandas:
        def find_spec(self, name: str, *search: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, finder := NoPandas())
    try:
        pa.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(finder)

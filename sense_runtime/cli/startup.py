"""Makes a command start quickly. These change the whole process, so the Python interface does without them."""

import gc
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from sense_runtime import plugins

if TYPE_CHECKING:
    from sense_runtime.engine import Result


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


def call_once(pack: str, tool: str, arguments: Mapping[str, Any]) -> "Result":
    """For a command that makes one call and ends, so that nearly all of its time is startup."""
    owns_process = sys.stdout is sys.__stdout__  # A program that runs the command in process has its own stream.
    with gc_frozen() if owns_process else nullcontext():
        from sense_runtime.engine import open_pack

        if owns_process and not plugins.has_foreign("tools", "embedders"):
            without_library_threads()
            _keep_pandas_from_arrow()
        with open_pack(pack) as engine:
            return engine.call(tool, arguments)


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

"""The Numba decorators that compile and cache every kernel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from sense_runtime.hashing import hash_files

KernelT = TypeVar("KernelT", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. The flags that assume no infinities stay off: -inf marks a filtered row.
# Python's check for a division by zero would keep a loop from vectorising.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
# Numba renews a cached kernel when its own file changes, but not when one that it calls does.
_SOURCE_HASH = hash_files(sorted(Path(__file__).parent.glob("*.py")))[:8]


def kernel(function: KernelT) -> KernelT:
    """Compile on first call. No signature is given, since one for writable arrays would reject read-only maps."""
    function.__qualname__ += f"_{_SOURCE_HASH}"
    try:
        return cast(KernelT, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder for the cache can be written to.
        return cast(KernelT, numba.njit(**_OPTIONS)(function))


def inlined(function: KernelT) -> KernelT:
    """Compile a helper that only kernels call. It is inlined into them, and cannot be called from Python."""
    compiled = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(KernelT, compiled)

"""The Numba decorators that compile and cache every kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

from sense_runtime.kernels.cache import SOURCE_HASH

KernelT = TypeVar("KernelT", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. The flags that assume no infinities stay off: -inf marks a filtered row.
# Python's check for a division by zero would keep a loop from vectorising.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


class _Entries(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> Any:
        """Loading a callee's environment imports its module, so those that hold no constants are left out."""
        *rest, environments = super().reduce(compiled)
        return (*rest, tuple(environment for environment in environments if environment.consts))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache imports the whole compiler and SciPy. Machine code that is ready needs only the allocator."""

    _impl_class = _Entries

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: KernelT) -> KernelT:
    """Compile on first call. No signature is given, since one for writable arrays would reject read-only maps."""
    function.__qualname__ += f"_{SOURCE_HASH}"
    dispatcher = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder for the cache can be written to.
        dispatcher._cache = _Cache(function)
    return cast(KernelT, dispatcher)


def inlined(function: KernelT) -> KernelT:
    """Compile a helper that only kernels call. It is inlined into them, and cannot be called from Python."""
    compiled = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(KernelT, compiled)

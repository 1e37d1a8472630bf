"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

KernelT = TypeVar("KernelT", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. The flags that assume no infinities stay off: -inf marks a filtered row.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}}


def kernel(function: KernelT) -> KernelT:
    """Compile on first call. No signature is given, since one for writable arrays would reject read-only maps."""
    try:
        return cast(KernelT, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder for the cache can be written to.
        return cast(KernelT, numba.njit(**_OPTIONS)(function))

"""Keeps a build's other data out of Kùzu's file.

Kùzu writes whole pages without clearing their unused part, which then holds whatever the process had freed: a
password, perhaps, or an excluded column.
"""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# glibc fills what it allocates with the complement of this setting's value.
_M_PERTURB = -6
_lock = threading.Lock()


@contextmanager
def zeroed_allocations() -> Iterator[None]:
    """Only glibc has such a setting."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    with _lock:
        ctypes.CDLL(None).mallopt(_M_PERTURB, 0xFF)
        try:
            yield
        finally:
            ctypes.CDLL(None).mallopt(_M_PERTURB, 0)

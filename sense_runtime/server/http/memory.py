"""Tunes the memory allocators, so that a server with many threads holds little more than it uses."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8
_ARENAS = 2


def share_free_memory() -> None:
    """Call it before Arrow is imported or a thread starts. Settings in the environment are respected.

    By default glibc and Arrow keep a heap for each thread, and each grows to the largest call that its thread has run.
    Most of a call holds the GIL, so threads seldom wait for a heap that they share.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)

"""Overlaps two stages of a stream with one more thread. Arrow, Polars and DuckDB all work without the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterable[T]) -> Iterator[T]:
    """Makes each item in another thread, while the caller works on the one before."""
    stream = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(stream, 1))
        while made := coming.result():
            coming = pool.submit(list, islice(stream, 1))
            yield made[0]


def consume_behind(consume: Callable[[T], None], items: Iterable[T]) -> None:
    """Consumes each item in another thread, while this one makes the next."""
    pending: Future[None] | None = None
    with ThreadPoolExecutor(1) as pool:
        for item in items:
            if pending:
                pending.result()
            pending = pool.submit(consume, item)
        if pending:
            pending.result()

"""A value that is worked out on first use, for objects that belong to one call."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """`functools.cached_property` without its lock, which in Python 3.11 makes every instance wait for any other."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make = make
        self.__doc__ = make.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            raise AttributeError(self._make.__name__)
        value = instance.__dict__[self._make.__name__] = self._make(instance)
        return value

"""Sets environment variables for part of a run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def settings(**values: object) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update({name: str(value) for name, value in values.items()})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value

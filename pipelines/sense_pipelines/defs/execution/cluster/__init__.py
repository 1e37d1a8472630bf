"""Builds on Celery workers, which `SENSE_BROKER` switches on."""

import os
from importlib.util import find_spec

from sense_runtime.errors import SenseError

BROKER_VARIABLE = "SENSE_BROKER"


def broker_url() -> str | None:
    """The cluster's broker, or None if builds run locally. It may hold a password, so keep it out of messages."""
    if not (url := os.environ.get(BROKER_VARIABLE, "").strip()):
        return None
    if not url.startswith(("redis://", "rediss://")):
        raise SenseError(f"{BROKER_VARIABLE} must be the URL of a Valkey or Redis server, such as redis://HOST:6379/0.")
    if not (find_spec("dagster_celery") and find_spec("redis")):
        raise SenseError(f"{BROKER_VARIABLE} is set, which needs an extra: pip install 'sense-packs[cluster]'")
    return url

"""When to send an HTTP request again, and how long to wait first."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception

from sense_runtime.concurrency.cancellation import is_serving, on_cancel

_ATTEMPTS = 4
# The longest that one request is put off. Quotas are counted by the minute, and a build can wait out several.
_PATIENCE_SECONDS = 600
_SERVED_PATIENCE_SECONDS = 5
# A rate limit that names no time gets these attempts, which span two minutes.
_RATE_LIMITED_ATTEMPTS = 9
_LONGEST_BACKOFF_SECONDS = 30
_ANNOUNCED_SECONDS = 3

_log = logging.getLogger(__name__)


def is_transient(error: BaseException) -> bool:
    """Whether the same request may succeed if it is sent again."""
    if isinstance(error, httpx2.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    return isinstance(error, httpx2.TransportError) and not isinstance(error, httpx2.UnsupportedProtocol)


def retrying(label: str, worth_it: Callable[[BaseException], bool] = is_transient) -> Retrying:
    """Backs off exponentially, and for at least as long as the server asks. `label` names the server in the log."""

    def announce(state: RetryCallState) -> None:
        if state.upcoming_sleep >= _ANNOUNCED_SECONDS:
            _log.warning("%s is busy. Trying again in %.0f s.", label, state.upcoming_sleep)

    return Retrying(
        retry=retry_if_exception(worth_it), wait=_wait, stop=_stop, before_sleep=announce, sleep=_sleep, reraise=True
    )


def retry_after(response: httpx2.Response) -> float | None:
    """The seconds that the server asks for, in `retry-after-ms` or in `Retry-After` as a number or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(response.headers[name]) * unit) < float("inf"):
                return seconds
    if (until := _timestamp(response.headers.get("retry-after", ""))) is None:
        return None
    # By the server's own clock, which may differ from ours.
    return max(0, until - (_timestamp(response.headers.get("date", "")) or time.time()))


def retry_after_clause(response: httpx2.Response) -> str:
    """A clause for the message of a refusal, if the server named a time."""
    seconds = retry_after(response)
    return f", and asks for a wait of {seconds:,.0f} s" if seconds and seconds >= 1 else ""


def _timestamp(date: str) -> float | None:
    with suppress(OverflowError, ValueError):
        return mktime_tz(parts) if (parts := parsedate_tz(date)) else None
    return None


def _refusal(state: RetryCallState) -> httpx2.Response | None:
    error = state.outcome.exception() if state.outcome else None
    return error.response if isinstance(error, httpx2.HTTPStatusError) else None


def _wait(state: RetryCallState) -> float:
    backoff = min(0.25 * 3.0 ** (state.attempt_number - 1), _LONGEST_BACKOFF_SECONDS)
    asked = retry_after(response) if (response := _refusal(state)) else None
    return max(backoff, asked or 0) + random.uniform(0, 0.1)


def _stop(state: RetryCallState) -> bool:
    if is_serving() and (state.seconds_since_start or 0) + state.upcoming_sleep > _SERVED_PATIENCE_SECONDS:
        return True
    if state.idle_for + state.upcoming_sleep > _PATIENCE_SECONDS:
        return True
    response = _refusal(state)
    if response and retry_after(response):
        return False
    return state.attempt_number >= (_RATE_LIMITED_ATTEMPTS if response and response.status_code == 429 else _ATTEMPTS)


def _sleep(seconds: float) -> None:
    if not is_serving():
        time.sleep(seconds)
        return
    cancelled = threading.Event()
    with on_cancel(cancelled.set):
        cancelled.wait(seconds)

"""The retry policy for HTTP requests: exponential backoff with jitter that honours `Retry-After`."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential, wait_random

from sense_runtime.concurrency.cancellation import is_serving, on_cancel

_ATTEMPTS = 4
# The longest total wait for one request. Quotas are counted by the minute, and a build can wait out several.
_MAX_WAIT_SECONDS = 600
_MAX_SERVED_WAIT_SECONDS = 5
# A rate limit that names no time gets these attempts, which span two minutes.
_RATE_LIMITED_ATTEMPTS = 9
_BACKOFF = wait_exponential(0.25, max=30, exp_base=3)
_JITTER = wait_random(0, 0.1)
_MIN_LOGGED_SECONDS = 3

_log = logging.getLogger(__name__)


def is_transient(error: BaseException) -> bool:
    """Whether the same request may succeed if it is sent again."""
    if isinstance(error, httpx2.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    return isinstance(error, httpx2.TransportError) and not isinstance(error, httpx2.UnsupportedProtocol)


def retrying(label: str, should_retry: Callable[[BaseException], bool] = is_transient) -> Retrying:
    """Backs off exponentially, and for at least as long as the server asks. `label` names the server in the log."""

    def log_wait(state: RetryCallState) -> None:
        if state.upcoming_sleep >= _MIN_LOGGED_SECONDS:
            _log.warning("%s is busy. Trying again in %.0f s.", label, state.upcoming_sleep)

    retry = retry_if_exception(should_retry)
    return Retrying(retry=retry, wait=_wait, stop=_stop, before_sleep=log_wait, sleep=_sleep, reraise=True)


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
    """A clause for an error message, if the server named a time."""
    seconds = retry_after(response)
    return f", and asks for a wait of {seconds:,.0f} s" if seconds and seconds >= 1 else ""


def _timestamp(date: str) -> float | None:
    with suppress(OverflowError, ValueError):
        return mktime_tz(parts) if (parts := parsedate_tz(date)) else None
    return None


def _error_response(state: RetryCallState) -> httpx2.Response | None:
    error = state.outcome.exception() if state.outcome else None
    return error.response if isinstance(error, httpx2.HTTPStatusError) else None


def _wait(state: RetryCallState) -> float:
    requested = retry_after(response) if (response := _error_response(state)) else None
    return max(_BACKOFF(state), requested or 0) + _JITTER(state)


def _stop(state: RetryCallState) -> bool:
    if is_serving() and (state.seconds_since_start or 0) + state.upcoming_sleep > _MAX_SERVED_WAIT_SECONDS:
        return True
    if state.idle_for + state.upcoming_sleep > _MAX_WAIT_SECONDS:
        return True
    response = _error_response(state)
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

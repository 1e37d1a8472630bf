"""JSON over HTTP to a model server, with time-outs, retries and errors that hold no secret."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import httpx2

from sense_runtime.concurrency.cancellation import is_serving, on_cancel
from sense_runtime.concurrency.fair_semaphore import give_up_turn
from sense_runtime.errors import SenseError
from sense_runtime.retries import is_transient, retry_after_clause, retrying

_CONNECT_SECONDS = 10
# MCP clients give up on a call after a minute, and the error has to reach them first.
_SERVED_SECONDS = 40
_REPLY_SHOWN = 300


class HttpStatusError(SenseError):
    """The server answered with an error status."""

    def __init__(self, message: str, status: int, reply: str) -> None:
        super().__init__(message)
        self.status = status
        self.reply = reply


@dataclass(frozen=True)
class ModelServer:
    label: str
    """What to call the server in a message."""
    base_url: str = field(repr=False)
    key: str | None = field(repr=False)
    timeout_s: float
    timeout_setting: str = ""
    """The name of the setting, if the user chose the time-out. A request that times out is then not retried."""

    @property
    def _sent_key(self) -> str:
        """The API key, without the newline that one read from a file often ends in."""
        return (self.key or "").strip()

    @cached_property
    def _client(self) -> httpx2.Client:
        return httpx2.Client(headers={"Authorization": f"Bearer {self._sent_key}"} if self._sent_key else {})

    def post(self, path: str, body: dict[str, Any]) -> Any:
        seconds = min(self.timeout_s, _SERVED_SECONDS) if is_serving() and not self.timeout_setting else self.timeout_s
        timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)
        send = partial(self._client.post, self.base_url.rstrip("/") + path, json=body, timeout=timeout)
        try:
            return retrying(self.label, self._should_retry)(lambda: _send_cancellably(send).raise_for_status()).json()
        except httpx2.HTTPStatusError as error:
            raise self._status_error(error.response) from None
        except httpx2.ReadTimeout:
            advice = f". Raise {self.timeout_setting} to wait longer" if self.timeout_setting else ""
            cause = f"did not answer within {seconds:g} s{advice}"
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = f"cannot be reached ({type(error).__name__}). Check that it is running, and its address"
        except ValueError:
            cause = "did not answer with JSON. Check its address"
        raise SenseError(f"{self.label} {cause}.")

    def _status_error(self, response: httpx2.Response) -> HttpStatusError:
        reply = response.text.replace(self._sent_key, "***") if self._sent_key else response.text
        status, said = response.status_code, " ".join(reply.split())[:_REPLY_SHOWN]
        return HttpStatusError(f"{self.label} answered {status}{retry_after_clause(response)}: {said}.", status, reply)

    def _should_retry(self, error: BaseException) -> bool:
        if isinstance(error, httpx2.TimeoutException):
            return not (self.timeout_setting or is_serving())
        # OpenAI reports an empty account with the status of a rate limit, and no wait fills it.
        is_unpaid = isinstance(error, httpx2.HTTPStatusError) and "insufficient_quota" in error.response.text
        return is_transient(error) and not is_unpaid


def _send_cancellably(send: Callable[[], httpx2.Response]) -> httpx2.Response:
    """Send a request. In a served call it runs on another thread, so that cancelling the call ends the wait."""
    if not is_serving():
        return send()
    give_up_turn()
    outcome: Future[httpx2.Response] = Future()
    over = threading.Event()

    def run() -> None:
        try:
            outcome.set_result(send())
        except Exception as error:  # It is raised again in the caller's thread.
            outcome.set_exception(error)
        over.set()

    with on_cancel(over.set):
        threading.Thread(target=run, name="sense-request", daemon=True).start()
        over.wait()
    return outcome.result()

"""JSON over HTTP to a model server, with time-outs, retries and errors that hold no secret."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import httpx2
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential_jitter

from sense_runtime.errors import SenseError

_ATTEMPTS = 4
_CONNECT_SECONDS = 10
_REPLY_SHOWN = 300


class RefusedError(SenseError):
    """The server answered with an error status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def is_transient(error: BaseException) -> bool:
    """Whether the same request may succeed if it is sent again."""
    if isinstance(error, httpx2.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    return isinstance(error, httpx2.TransportError) and not isinstance(error, httpx2.UnsupportedProtocol)


def retrying(worth_it: Callable[[BaseException], bool] = is_transient) -> Retrying:
    return Retrying(
        retry=retry_if_exception(worth_it),
        stop=stop_after_attempt(_ATTEMPTS),
        wait=wait_exponential_jitter(multiplier=0.25, max=10, exp_base=3, jitter=0.1),
        reraise=True,
    )


@dataclass(frozen=True)
class Service:
    label: str
    """What to call the server in a message."""
    base_url: str = field(repr=False)
    key: str | None = field(repr=False)
    timeout_s: float
    timeout_setting: str = ""
    """Where the user chose the time-out, that setting. It is then the whole wait, and is not tried again."""

    @property
    def _sent_key(self) -> str:
        """A key read from a file often ends in a newline."""
        return (self.key or "").strip()

    @cached_property
    def _client(self) -> httpx2.Client:
        headers = {"Authorization": f"Bearer {self._sent_key}"} if self._sent_key else {}
        return httpx2.Client(headers=headers, timeout=httpx2.Timeout(self.timeout_s, connect=_CONNECT_SECONDS))

    def post(self, path: str, body: dict[str, Any]) -> Any:
        url = self.base_url.rstrip("/") + path
        try:
            return retrying(self._worth_retrying)(lambda: self._client.post(url, json=body).raise_for_status()).json()
        except httpx2.HTTPStatusError as error:
            reply = error.response.text.replace(self._sent_key, "***") if self._sent_key else error.response.text
            status, said = error.response.status_code, " ".join(reply.split())[:_REPLY_SHOWN]
            raise RefusedError(f"{self.label} answered {status}: {said}.", status) from None
        except httpx2.ReadTimeout:
            advice = f". Raise {self.timeout_setting} to wait longer" if self.timeout_setting else ""
            cause = f"did not answer within {self.timeout_s:g} s{advice}"
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = f"cannot be reached ({type(error).__name__}). Check that it is running, and its address"
        except ValueError:
            cause = "did not answer with JSON. Check its address"
        raise SenseError(f"{self.label} {cause}.")

    def _worth_retrying(self, error: BaseException) -> bool:
        return is_transient(error) and not (self.timeout_setting and isinstance(error, httpx2.TimeoutException))

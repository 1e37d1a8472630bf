"""Fetches pinned files from the cache, the mirror or their URL, and verifies their SHA-256."""

import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import httpx2

from sense_pipelines.progress import Progress
from sense_pipelines.sources.fetch import cache
from sense_pipelines.sources.fetch.checksums import mirrored_files
from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.pack.loading import expand_env
from sense_runtime.retries import is_transient, retry_after_clause, retrying

_CONCURRENT_DOWNLOADS = 8
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Pin:
    url: str
    """As the pack writes it, with `${NAME}` not yet expanded."""
    sha256: str
    headers: Mapping[str, str]
    within: str = ""
    """Where `url` is the base of many files, this one's path."""

    @property
    def safe_url(self) -> str:
        """The URL without the password and the query, either of which may be a secret."""
        parts = urlsplit(self._joined(self.url))
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()

    def address(self) -> str:
        return self._joined(expand_env(self.url))

    def expanded_headers(self) -> dict[str, str]:
        headers = {name: expand_env(value).strip() for name, value in self.headers.items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise SenseError(
                    f"The header '{name}' cannot be sent: its value has a line break or a character outside ASCII. "
                    "Check how it was pasted."
                )
        return headers

    def _joined(self, url: str) -> str:
        base, mark, query = url.partition("?")
        return f"{base.rstrip('/')}/{quote(self.within)}{mark}{query}" if self.within else url


def fetch_pins(label: str, pins: list[Pin], progress: Progress) -> None:
    missing = [pin for pin in pins if not cache.is_cached(pin.sha256)]
    if not missing:
        return
    mirror = mirrored_files()
    # The pin is of the file's own bytes, which a server must not compress on the way.
    client = httpx2.Client(timeout=_TIMEOUT_SECONDS, headers={"Accept-Encoding": "identity"})
    pool, stopped = ThreadPoolExecutor(_CONCURRENT_DOWNLOADS), threading.Event()

    def pause(seconds: float) -> None:
        """After a failure or Ctrl-C, a thread that went on waiting for a busy server would keep the process alive."""
        if stopped.wait(seconds):
            raise CancelledError

    with client, progress.task(label, len(missing), "files") as advance:
        try:
            for _ in pool.map(lambda pin: _fetch(pin, mirror, client, progress, pause), missing):
                advance(1)
        finally:
            stopped.set()
            pool.shutdown(wait=False, cancel_futures=True)


def _fetch(
    pin: Pin, mirror: Mapping[str, Path], client: httpx2.Client, progress: Progress, pause: Callable[[float], None]
) -> None:
    if pin.sha256 in mirror and mirror[pin.sha256].is_file():
        cache.store_file(mirror[pin.sha256], f"The mirror's {mirror[pin.sha256]}", pin.sha256)
        return
    address = pin.address()
    try:
        if address.lower().startswith("file:"):
            cache.store_file(Path(url2pathname(urlsplit(address).path)), pin.safe_url, pin.sha256)
        else:
            retrying(f"The server of {pin.safe_url}").copy(sleep=pause)(_download, pin, client, progress)
    except (FileNotFoundError, IsADirectoryError):
        raise SenseError(f"There is no file at {pin.safe_url}.") from None
    except httpx2.HTTPStatusError as error:
        status = f"{error.response.status_code} {error.response.reason_phrase}{retry_after_clause(error.response)}"
        raise SenseError(f"Cannot download {pin.safe_url}: the server answered {status}. {_advice(error)}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise SenseError(
            f"Cannot download {pin.safe_url} ({type(error).__name__}). Check the URL and the connection, "
            "or set SENSE_MIRROR to a folder that holds the file."
        ) from None


def _advice(error: httpx2.HTTPStatusError) -> str:
    if is_transient(error):
        return "Try again later, or set SENSE_MIRROR to a folder that holds the file."
    denied = error.response.status_code in (401, 403)
    return "Check the credentials in the source's URL or headers." if denied else "Check the URL."


def _open(pin: Pin, client: httpx2.Client) -> httpx2.Response:
    """Follows redirects itself, since the client would hand the pack's headers on to another server."""
    headers = pin.expanded_headers()
    request = client.build_request("GET", pin.address(), headers=headers)
    first = request.url
    for _ in range(client.max_redirects):
        response = client.send(request, stream=True)
        if response.next_request is None:
            return response
        response.close()
        request = response.next_request
        if (request.url.scheme, request.url.netloc) != (first.scheme, first.netloc):
            for name in headers:
                request.headers.pop(name, None)
    raise httpx2.TooManyRedirects("", request=request)


def _download(pin: Pin, client: httpx2.Client, progress: Progress) -> None:
    with closing(_open(pin, client)) as response:
        response.raise_for_status()
        with closing(_blocks(response, pin, progress)) as blocks:
            cache.store(blocks, pin.safe_url, pin.sha256)


def _blocks(response: httpx2.Response, pin: Pin, progress: Progress) -> Generator[bytes, None, None]:
    announced = int(response.headers.get("Content-Length", 0))
    Limit.DOWNLOAD_MB.check(announced / 1e6, f"The size of {pin.safe_url} in MB")
    received = 0
    with progress.task(pin.safe_url.rpartition("/")[2], announced or None, "bytes") as advance:
        # Some servers label a .gz file as compressed in transit, but the pin is of the file as it is.
        for block in response.iter_raw() if pin.safe_url.lower().endswith((".gz", ".tgz")) else response.iter_bytes():
            received += len(block)
            Limit.DOWNLOAD_MB.check(received / 1e6, f"The size of {pin.safe_url} in MB")
            advance(len(block))
            yield block

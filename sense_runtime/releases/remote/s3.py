"""A remote in S3-compatible storage, through Arrow's client."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa
from pyarrow import fs

from sense_runtime.errors import SenseError
from sense_runtime.releases.remote.storage import ObjectInfo

_CONNECT_SECONDS = 5
_REQUEST_SECONDS = 20


class S3Storage:
    def __init__(self, path: str) -> None:
        self._path = path
        self.address = f"s3://{path}"
        with s3_errors(self.address):
            self._client = s3_client()

    def read(self, key: str, max_bytes: int) -> bytes | None:
        with (
            s3_errors(self.address),
            suppress(FileNotFoundError),
            self._client.open_input_file(f"{self._path}/{key}") as file,
        ):
            return bytes(file.read(min(max_bytes, file.size())))
        return None

    def write(self, key: str, data: bytes) -> None:
        with (
            s3_errors(self.address),
            self._client.open_output_stream(f"{self._path}/{key}", compression=None) as stream,
        ):
            stream.write(data)

    def list(self, folder: str) -> dict[str, ObjectInfo]:
        with s3_errors(self.address):
            found = self._client.get_file_info(fs.FileSelector(f"{self._path}/{folder}", allow_not_found=True))
        return {info.base_name: ObjectInfo(info.size, info.mtime_ns / 1e9) for info in found if info.is_file}

    def remove(self, key: str) -> None:
        with s3_errors(self.address), suppress(FileNotFoundError):
            self._client.delete_file(f"{self._path}/{key}")


def s3_client() -> fs.S3FileSystem:
    key, secret = _setting("AWS_ACCESS_KEY_ID"), _setting("AWS_SECRET_ACCESS_KEY")
    if bool(key) != bool(secret):
        raise SenseError("Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.")
    if endpoint := _setting("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"):
        # Otherwise uploads are aws-chunked with a checksum trailer, which Google Cloud Storage and other servers
        # refuse. Arrow has no option for it. Every piece is still checked against its SHA-256 when it is pulled.
        os.environ.setdefault("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
    return fs.S3FileSystem(
        access_key=key,
        secret_key=secret,
        session_token=_setting("AWS_SESSION_TOKEN") if key else None,
        region=_setting("AWS_REGION", "AWS_DEFAULT_REGION"),
        endpoint_override=endpoint,
        tls_ca_file_path=_setting("AWS_CA_BUNDLE"),
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=_REQUEST_SECONDS,
        background_writes=False,
        # An object under 10 MB then goes in one request, and a killed push leaves no upload open.
        allow_delayed_open=True,
    )


@contextmanager
def s3_errors(address: str) -> Iterator[None]:
    """Turn Arrow's errors into one that says what to check."""
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        cause = " ".join(str(error).rpartition("AWS Error ")[2].split()).rstrip(".")
        raise SenseError(
            f"Cannot use {address}: {cause}. "
            "Check that the bucket exists, and AWS_ENDPOINT_URL, AWS_REGION and the keys."
        ) from None


def _setting(*names: str) -> str | None:
    """The first that is set. A key read from a file often ends in a newline."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)

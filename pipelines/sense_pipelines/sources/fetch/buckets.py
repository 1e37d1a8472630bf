"""Lists a live source in S3 or Google Cloud Storage, and fetches the objects that are not in the cache."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs
from pydantic import TypeAdapter

from sense_pipelines.progress import Progress
from sense_pipelines.sources.fetch import cache
from sense_pipelines.sources.fetch.gitignore import WILDCARD
from sense_pipelines.sources.fetch.selection import FileSelection
from sense_pipelines.sources.names import FilePatterns
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.home import make_folder, sense_home, write_atomically
from sense_runtime.limits import Limit
from sense_runtime.releases.remote.s3 import s3_client, s3_errors

_ADDRESS = re.compile(r"(?P<scheme>\w+)://(?P<path>[\w.-]+(?:/[^/]+)*)/?")
_CONCURRENT_OBJECTS = 8
_BLOCK_BYTES = 8 << 20
_ATTEMPTS = 3
_GCS_RETRY_SECONDS = 30
# For the hash of each object's path: the hash of the version that was last fetched, and its SHA-256.
_VERSIONS = TypeAdapter(dict[str, tuple[str, str]])


class Bucket:
    """An object, a prefix or a glob in a bucket."""

    def __init__(self, address: str) -> None:
        if not (parsed := _ADDRESS.fullmatch(address)):
            # It is not repeated, since it may hold a key.
            raise SenseError("A path in object storage is s3://BUCKET/PREFIX or gs://BUCKET/PREFIX, with no key in it.")
        parts = parsed["path"].split("/")
        fixed = list(takewhile(lambda part: not WILDCARD.search(part), parts))
        self._scheme, self._root, self._glob = parsed["scheme"].lower(), "/".join(fixed), parts[len(fixed) :]
        self.address = f"{self._scheme}://{self._root}"
        self._listed: list[fs.FileInfo] = []
        with self._errors():
            self._client = s3_client() if self._scheme == "s3" else _gcs_client()
            found = self._client.get_file_info(self._root) if len(fixed) > 1 and not self._glob else None
        self.object = found if found is not None and found.is_file else None
        """The one object, where the address names one."""

    def list(self, selection: FileSelection) -> dict[str, fs.FileInfo]:
        """The selected objects, by their path from the prefix or from the fixed start of the glob."""
        selection.obeys_gitignore = False
        if self.object is not None:
            return {self.object.base_name: self.object}
        # As in a folder, `*.md` stays on one level, while `*/docs` names prefixes to read in full.
        depth = len(self._glob) if self._glob and "**" not in self._glob and WILDCARD.search(self._glob[-1]) else None
        with self._errors():
            listed = self._client.get_file_info(fs.FileSelector(self._root, recursive=depth != 1, allow_not_found=True))
        if not listed:
            raise SenseError(f"There is nothing at {self.address}. Check the bucket's name and the prefix.")
        self._listed, wanted = listed, FilePatterns(["/" + "/".join(self._glob or ["**"])])
        named = {one.path[len(self._root) + 1 :]: one for one in listed if one.is_file}
        within = (name for name in sorted(named) if wanted.match(name) and depth in (None, name.count("/") + 1))
        return {name: named[name] for name in within if selection.takes(name)}

    def fetch(self, objects: Mapping[str, fs.FileInfo], label: str, progress: Progress) -> dict[str, str]:
        """Each object's SHA-256. All packs share the record of versions, which holds nothing but hashes."""
        record = make_folder(sense_home() / "cache" / "versions") / hash_value(self.address)
        versions = _read_versions(record, {hash_value(one.path) for one in [*self._listed, *objects.values()]})
        pool, files = ThreadPoolExecutor(_CONCURRENT_OBJECTS), {}
        try:
            with progress.task(label, len(objects), "files") as advance:
                fetched = pool.map(lambda one: self._fetch(one, versions), objects.values())
                for name, sha256 in zip(objects, fetched, strict=True):
                    files[name] = sha256
                    advance(1)
        finally:  # After a failure, the next build goes on from here.
            pool.shutdown(wait=False, cancel_futures=True)
            write_atomically(record, _VERSIONS.dump_json(dict(versions)).decode())
        return files

    def _fetch(self, info: fs.FileInfo, versions: dict[str, tuple[str, str]]) -> str:
        key, name = hash_value(info.path), f"{self._scheme}://{info.path}"
        with self._errors(name):
            version, (known, sha256) = self._version(info), versions.get(key, ("", ""))
            if version == known and cache.is_cached(sha256):
                return sha256
            Limit.DOWNLOAD_MB.check(info.size / 1e6, f"The size of {name} in MB")
            for _ in range(_ATTEMPTS):
                with self._client.open_input_stream(info.path, compression=None) as file:
                    sha256 = cache.store(iter(lambda: file.read(_BLOCK_BYTES), b""))
                # What was read could be of a later version, or of two.
                before, version = version, self._version(self._client.get_file_info(info.path))
                if before == version:
                    versions[key] = version, sha256
                    return sha256
        raise SenseError(f"{name} kept changing while it was read. Build again when that has ended.")

    def _version(self, info: fs.FileInfo) -> str:
        """Google's times are exact. S3's are in seconds and Arrow lists no ETag, so there each object is asked."""
        if self._scheme == "gs":
            return hash_value([info.size, info.mtime_ns])
        with self._client.open_input_file(info.path) as file:
            return hash_value([file.size(), file.metadata()["ETag"].decode()])

    @contextmanager
    def _errors(self, address: str = "") -> Iterator[None]:
        if self._scheme == "s3":
            with s3_errors(address or self.address):
                yield
            return
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            cause = " ".join(str(error).partition("error_info=")[0].split()).rstrip(".")
            advice = "Check that the bucket exists, and GOOGLE_APPLICATION_CREDENTIALS or your gcloud login."
            raise SenseError(f"Cannot use {address or self.address}: {cause}. {advice}") from None


def _gcs_client() -> fs.FileSystem:
    settings: dict[str, object] = {"retry_time_limit": timedelta(seconds=_GCS_RETRY_SECONDS)}
    if emulator := os.environ.get("STORAGE_EMULATOR_HOST"):  # As in Google's own clients.
        url = urlsplit(emulator if "://" in emulator else f"http://{emulator}")
        settings |= {"anonymous": True, "scheme": url.scheme, "endpoint_override": url.netloc}
    return fs.GcsFileSystem(**settings)


def _read_versions(record: Path, keys: set[str]) -> dict[str, tuple[str, str]]:
    with suppress(OSError, ValueError):
        return {key: entry for key, entry in _VERSIONS.validate_json(record.read_bytes()).items() if key in keys}
    return {}

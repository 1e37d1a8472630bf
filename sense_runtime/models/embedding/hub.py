"""Gets a model's files from Hugging Face or, with no connection, from its cache on this machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from httpx2 import HTTPError, TransportError
from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError, OfflineModeIsEnabled

from sense_runtime.errors import SenseError
from sense_runtime.hashing import files_under


class NotCachedError(SenseError):
    """Downloads are switched off, and the cache lacks the model."""


def repository_files(repository: str, revision: str | None) -> dict[str, Callable[[], Path]]:
    """For each file, a function that downloads it. Offline, the files are those in the cache."""
    with _explaining_errors(repository, revision):
        try:
            names = list_repo_files(repository, revision=revision)
        except (OfflineModeIsEnabled, TransportError) as unreachable:
            try:
                cached = snapshot_download(repository, revision=revision, local_files_only=True, ignore_patterns="*")
            except LocalEntryNotFoundError:
                raise unreachable from None
            return {name: partial(Path, path) for name, path in files_under(Path(cached)).items()}
    return {name: partial(_download, repository, revision, name) for name in names}


def _download(repository: str, revision: str | None, name: str) -> Path:
    with _explaining_errors(repository, revision):
        return Path(hf_hub_download(repository, name, revision=revision))


@contextmanager
def _explaining_errors(repository: str, revision: str | None) -> Iterator[None]:
    model = f"'{repository}'" + (f" at revision {revision}" if revision else "")
    try:
        yield
    except OfflineModeIsEnabled:
        raise NotCachedError(
            f"The model {model} is not in Hugging Face's cache on this machine, and HF_HUB_OFFLINE is set. "
            "Build once without it, or set embedder.model to a folder that holds the model."
        ) from None
    except (OSError, HFValidationError, HTTPError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise SenseError(
            f"Cannot get the model {model} from Hugging Face: {cause.rstrip('.')}. "
            "Check its name and the connection, or set embedder.model to a folder that holds it."
        ) from None

"""The Sense home, where builds, models and caches are kept, and how files are written there durably."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed


def sense_home() -> Path:
    configured = os.environ.get("SENSE_HOME")
    return Path(configured).expanduser().absolute() if configured else user_data_path("sense", appauthor=False)


def pack_home(name: str) -> Path:
    return sense_home() / "packs" / name


def make_folder(folder: Path) -> Path:
    """Create a folder and its parents. Use it for any under the home, so that a new home is its owner's alone."""
    home = sense_home()
    if folder.is_relative_to(home) and not (folder.is_dir() and folder != home):
        home.mkdir(0o700, parents=True, exist_ok=True)
        mode = home.stat().st_mode
        # An empty folder is a new home too. With the set-group-ID bit, it was made for its group to share.
        with suppress(PermissionError):  # It is another user's, who has chosen who may write there.
            if all(entry.name == "lost+found" for entry in home.iterdir()):
                home.chmod(stat.S_IMODE(mode) & ~(0o007 if mode & stat.S_ISGID else 0o077))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def temporary_path(path: Path) -> Path:
    """A unique sibling of `path`, from which a rename into place is atomic."""
    return path.with_name(f".tmp-{uuid.uuid4().hex[:12]}")


@contextmanager
def removed_after(partial: Path) -> Iterator[Path]:
    """For a file that the block writes and then renames, so that a failure leaves nothing behind."""
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


# Windows refuses the rename while a reader has the old file open.
@retry(retry=retry_if_exception_type(PermissionError), stop=stop_after_delay(2), wait=wait_fixed(0.05), reraise=True)
def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old content or the new, even if this process or the machine dies."""
    make_folder(path.parent)
    with removed_after(temporary_path(path)) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        _fsync(partial)
        partial.replace(path)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, which takes the place of `folder` if the block succeeds. Hold the writers' lock."""
    discard_partial(folder.parent)
    try:
        (partial := temporary_path(folder)).mkdir(parents=True)
        yield partial
        if folder.exists():  # A damaged one.
            folder.rename(temporary_path(folder))
        partial.rename(folder)
    finally:
        discard_partial(folder.parent)


def link_or_copy(source: Path | str, target: Path | str) -> None:
    """Hard-link a file or, where that fails, copy it. It is flushed, so that a power cut cannot leave it empty."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
    with suppress(PermissionError):  # On Windows: a server has it open, so it was flushed with an earlier build.
        _fsync(Path(target))


def _fsync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def discard_partial(folder: Path) -> None:
    """Remove what killed builds left. Call it only while holding the lock that writers in `folder` hold."""
    for partial in folder.glob(".tmp-*"):
        shutil.rmtree(partial, ignore_errors=True)

"""Where Sense keeps builds, models and caches, and how small files there are written."""

import os
import uuid
from pathlib import Path

from platformdirs import user_data_path
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed


def sense_home() -> Path:
    configured = os.environ.get("SENSE_HOME")
    return Path(configured).expanduser().absolute() if configured else user_data_path("sense", appauthor=False)


def pack_home(name: str) -> Path:
    return sense_home() / "packs" / name


def temporary_name(path: Path) -> Path:
    """A unique sibling of `path`, from which a rename into place is atomic."""
    return path.with_name(f".tmp-{uuid.uuid4().hex[:12]}")


# Windows refuses the rename while a reader has the old file open.
@retry(retry=retry_if_exception_type(PermissionError), stop=stop_after_delay(2), wait=wait_fixed(0.05), reraise=True)
def write_atomically(path: Path, text: str) -> None:
    """Readers see the old text or the new, even if this process or the machine dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = temporary_name(path)
    try:
        with partial.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

"""Names the kernels' compiled code, and says where it is kept. Importing this module does not load Numba."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from platformdirs import user_cache_path

from sense_runtime.hashing import hash_files

_PACKAGE = Path(__file__).parent
# Numba renews a cached kernel when its own file changes, but not when one that it calls does.
SOURCE_HASH = hash_files(sorted(_PACKAGE.glob("*.py")))[:8]


def cache_folder() -> Path | None:
    """The first of Numba's places for its cache that can be written to, if any can."""
    places = os.environ.get("NUMBA_CACHE_DIR"), _PACKAGE / "__pycache__", user_cache_path("numba", appauthor=False)
    for folder in (Path(place) for place in places if place):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            return folder
    return None

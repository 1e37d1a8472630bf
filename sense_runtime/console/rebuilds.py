"""Runs `sense build` in a process of its own when the owner asks for it, one at a time for each pack."""

import subprocess
import sys
import threading
from collections import deque
from pathlib import Path

_LINES_KEPT = 60


class Rebuild:
    def __init__(self, pack_file: Path) -> None:
        # -P keeps a module in the working folder from standing in for one of Sense's.
        command = [sys.executable, "-P", "-X", "utf8", "-m", "sense_runtime.cli", "build", str(pack_file)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def state(self) -> str:
        return "running" if self._reader.is_alive() else "failed" if self._process.returncode else "done"

    @property
    def output(self) -> str:
        return "".join(self._lines.copy())

    def stop(self) -> None:
        self._process.terminate()

    def _read(self) -> None:
        with self._process:
            for line in self._process.stdout or ():
                self._lines.append(line)


class Rebuilds:
    def __init__(self) -> None:
        self.latest: dict[str, Rebuild] = {}
        self._lock = threading.Lock()

    def start(self, pack: str, pack_file: Path) -> None:
        with self._lock:
            if pack not in self.latest or self.latest[pack].state != "running":
                self.latest[pack] = Rebuild(pack_file)

    def close(self) -> None:
        """A build that is stopped leaves the live one as it was."""
        for rebuild in self.latest.values():
            rebuild.stop()

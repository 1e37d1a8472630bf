"""Ends the processes that `sense ui` started. Dagster would leave its code server and runs going."""

import time
from contextlib import suppress

import psutil

_FINISH_SECONDS = 5


class Descendants:
    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()

    def look(self) -> None:
        """Now and then, since a process whose parent has died is no longer found among the children."""
        self._known = {*filter(_is_alive, self._known), *psutil.Process().children(recursive=True)}

    def end(self) -> None:
        """A run is given time to record that it was interrupted."""
        for stop in (psutil.Process.terminate, psutil.Process.kill):
            self.look()
            for process in self._known:
                with suppress(psutil.NoSuchProcess):
                    stop(process)
            deadline = time.monotonic() + _FINISH_SECONDS
            while any(map(_is_alive, self._known)) and time.monotonic() < deadline:
                time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    """A zombie waits only for its parent, or for a container's first process, which may never collect it."""
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False

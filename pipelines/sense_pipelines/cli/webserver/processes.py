"""Ends the processes that `sense ui` started. Dagster would leave its code server and runs going."""

import time
from contextlib import suppress

import psutil

_SHUTDOWN_SECONDS = 5


class ProcessTree:
    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()

    def refresh(self) -> None:
        """Call it periodically, since a process whose parent has died is no longer found among the children."""
        self._known = {*filter(_is_alive, self._known), *psutil.Process().children(recursive=True)}

    def stop(self) -> None:
        """A run is given time to record that it was interrupted."""
        for send_signal in (psutil.Process.terminate, psutil.Process.kill):
            self.refresh()
            for process in self._known:
                with suppress(psutil.NoSuchProcess):
                    send_signal(process)
            # `psutil.wait_procs` would count a zombie that is not our own child as alive, and wait in full.
            deadline = time.monotonic() + _SHUTDOWN_SECONDS
            while any(map(_is_alive, self._known)) and time.monotonic() < deadline:
                time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    """A zombie waits only for its parent, or for a container's first process, which may never collect it."""
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False

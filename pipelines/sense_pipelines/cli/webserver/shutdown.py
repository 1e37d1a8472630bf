"""Ends the processes that `sense ui` started. Dagster would leave its code server and runs going."""

import time
from contextlib import suppress

import psutil

_SHUTDOWN_SECONDS = 5


class ProcessTree:
    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()

    def refresh(self) -> None:
        """Record this process's descendants. Call it periodically, since an orphan is no longer found among them."""
        self._known = {*filter(_is_alive, self._known), *psutil.Process().children(recursive=True)}

    def stop(self) -> None:
        """Terminate every descendant, and kill those that remain once a run has had time to record the interruption."""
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
    """Whether it still runs. A zombie counts as dead, since a container's first process may never collect it."""
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False

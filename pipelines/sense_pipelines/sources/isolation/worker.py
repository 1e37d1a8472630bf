"""The worker process's main loop. It runs one generator at a time, an item for each request."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from sense_pipelines.sources.credentials.scanner import mask_value
from sense_pipelines.sources.isolation.messages import Callback, Job, Quota, ReadAborted, Yielded, receive, send
from sense_pipelines.sources.isolation.quota import METER
from sense_runtime.errors import SenseError
from sense_runtime.text.budget import clip

_ERROR_TOKENS = 40
_GRACE_SECONDS = 10
_MAX_TIMER_SECONDS = 10**8

_requests: SimpleQueue[Any] = SimpleQueue()
_replies: IO[bytes]


def main() -> None:
    global _replies
    # Replies get a descriptor of their own, so that nothing a library prints can pass for one.
    _replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the build's to handle.
    threading.Thread(target=_listen, daemon=True).start()
    METER.listener = _send_quota
    send(_replies, os.getpid())
    items: Iterator[Any] = iter(())
    while True:
        if isinstance(request := _requests.get(), Job):
            items = _run(request)
        try:
            reply: Any = next((Yielded(value) for value in items), None)
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            reply = _as_reply(error)
        send(_replies, reply)


def ask(value: Any) -> Any:
    """Calls the `answer` function that was given to `isolated`, in the build's process, and returns its result."""
    send(_replies, Callback(value))
    return _requests.get()


def _listen() -> None:
    """Keep reading while a job runs: on every system, the pipe closes when the parent dies."""
    try:
        while True:
            _requests.put(receive(sys.stdin.buffer))
    except EOFError:
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _run(job: Job) -> Iterator[Any]:
    for name in [name for name in os.environ if name.startswith("SENSE_")]:
        del os.environ[name]
    os.environ.update(job.settings)
    yield from job.function(*job.arguments)


def _send_quota(limits: Quota) -> None:
    send(_replies, limits)
    if sys.platform != "win32":
        # If the build is killed while a parser holds the GIL, only the system can end this process.
        seconds = max(0, limits.cpu_deadline - time.process_time()) + _GRACE_SECONDS
        signal.setitimer(signal.ITIMER_PROF, min(seconds, _MAX_TIMER_SECONDS))


def _as_reply(error: BaseException) -> BaseException:
    """A broken installation or a full disk is passed on as it is, since the next file would fare no better."""
    if isinstance(error, SenseError | OSError | ImportError):
        return error
    if isinstance(error, MemoryError):
        return ReadAborted(METER.where, "the machine has too little memory for it")
    if isinstance(error, RecursionError):
        return ReadAborted(METER.where, "it is nested too deeply")
    frame = traceback.extract_tb(error.__traceback__)[-1]
    detail = clip(" ".join(mask_value(f"{type(error).__name__}: {error}").split()), _ERROR_TOKENS)
    return ReadAborted(
        METER.where,
        f"Sense met an internal error ('{detail}', at {Path(frame.filename).name}:{frame.lineno}). "
        "The file may well be sound, so please report this",
    )

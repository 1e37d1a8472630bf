from contextlib import nullcontext

import pytest
from filelock import FileLock

from sense_runtime.errors import SenseError
from sense_runtime.home import sense_home

celery = pytest.importorskip("celery", reason="needs the extra `cluster`")

from sense_pipelines.defs.execution.cluster.tasks import RetryingResult, _lock_file  # noqa: E402


@pytest.fixture
def backend():
    return celery.Celery(backend="cache+memory://", set_as_current=False).backend


@pytest.mark.parametrize(
    ("result", "state"),
    [(None, "STARTED"), (celery.exceptions.WorkerLostError(), "FAILURE")],
    ids=["the whole worker", "only the step's process"],
)
def test_a_step_that_kills_every_worker_is_given_up(backend, result, state):
    tasks = []

    def send(task):
        tasks.append(task)
        backend.store_result(task, result, state)
        return celery.result.AsyncResult(task, backend)

    sent = RetryingResult(send, lambda: 0)
    assert [sent.ready() for _ in range(3)] == [False, False, True]
    with pytest.raises(SenseError, match="died 3 times"):
        sent.get()
    assert len(set(tasks)) == 3
    assert list(sense_home().glob("cache/tasks/*")) == []


def test_a_stopped_build_does_not_wait_for_a_queued_step(backend):
    sent = RetryingResult(lambda task: celery.result.AsyncResult(task, backend), lambda: 1)
    assert not sent.ready()
    sent.revoke()
    assert sent.ready()
    assert list(sense_home().glob("cache/tasks/*")) == []


@pytest.mark.parametrize(
    ("queued", "running", "sends"),
    [(0, False, 2), (1, False, 1), (0, True, 1)],
    ids=["gone", "waiting its turn", "running, though the broker has forgotten that"],
)
def test_a_step_is_sent_again_once_it_is_neither_queued_nor_running(backend, monkeypatch, queued, running, sends):
    monkeypatch.setattr("sense_pipelines.defs.execution.cluster.tasks._POLL_SECONDS", 0)
    tasks = []

    def send(task):
        tasks.append(task)
        return celery.result.AsyncResult(task, backend)

    sent = RetryingResult(send, lambda: queued)
    with FileLock(_lock_file(tasks[0])) if running else nullcontext():
        assert (sent.ready(), len(tasks)) == (False, 1)
        assert (sent.ready(), len(tasks)) == (False, sends)
    backend.store_result(tasks[-1], "events", "SUCCESS")
    assert (sent.ready(), sent.get()) == (True, "events")

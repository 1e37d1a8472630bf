import pytest

from sense_runtime.errors import SenseError
from sense_runtime.home import sense_home

celery = pytest.importorskip("celery", reason="needs the extra `cluster`")

from sense_pipelines.cluster.tasks import Sent  # noqa: E402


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

    sent = Sent(send)
    assert [sent.ready() for _ in range(3)] == [False, False, True]
    with pytest.raises(SenseError, match="died 3 times"):
        sent.get()
    assert len(set(tasks)) == 3
    assert list(sense_home().glob("cache/tasks/*")) == []


def test_a_stopped_build_does_not_wait_for_a_queued_step(backend):
    sent = Sent(lambda task: celery.result.AsyncResult(task, backend))
    assert not sent.ready()
    sent.revoke()
    assert sent.ready()
    assert list(sense_home().glob("cache/tasks/*")) == []

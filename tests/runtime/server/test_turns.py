import random
import threading
import time
from contextlib import suppress
from functools import partial

import anyio
import pytest

from sense_runtime.concurrency.fair_semaphore import FairSemaphore
from sense_runtime.models.http_client import _send_cancellably
from sense_runtime.server import calls

pytestmark = pytest.mark.anyio


@pytest.fixture
def queue(monkeypatch):
    """It has one turn, which is never over by time."""
    monkeypatch.setattr(calls, "_MAX_TURNS", 1)
    monkeypatch.setattr(calls, "_TURN_SECONDS", 3_600)
    return calls.CallQueue()


async def run_all(queue, works):
    with anyio.fail_after(120):
        async with anyio.create_task_group() as tasks:
            for number, work in enumerate(works):
                tasks.start_soon(queue.run, f"caller{number}", work)


async def test_quick_calls_run_one_after_another_in_the_order_that_they_came(queue):
    events = []

    def work(number):
        events.append(number)
        time.sleep(0)  # Any other thread could run here.
        events.append(number)

    await run_all(queue, [partial(work, number) for number in range(40)])
    assert events == sorted(2 * list(range(40)))


async def test_slow_calls_give_up_their_turns_and_run_together(queue, monkeypatch):
    monkeypatch.setattr(calls, "_TURN_SECONDS", 0.001)
    everybody = threading.Barrier(5, timeout=120)
    await run_all(queue, [everybody.wait] * 5)
    assert not everybody.broken


async def test_a_call_that_waits_for_sql_gives_up_its_turn(queue):
    everybody, workers = threading.Barrier(3, timeout=120), FairSemaphore(3)

    def work():
        with workers.acquire_instead():
            everybody.wait()

    await run_all(queue, [work] * 3)
    assert not everybody.broken


async def test_a_call_that_waits_for_a_model_server_gives_up_its_turn(queue):
    everybody = threading.Barrier(3, timeout=120)
    await run_all(queue, [partial(_send_cancellably, everybody.wait)] * 3)
    assert not everybody.broken


async def test_calls_that_fail_or_are_cancelled_at_any_moment_leave_the_queue_free(queue):
    chance = random.Random(0)

    async def call(number):
        with anyio.move_on_after(chance.random() / 50), suppress(ZeroDivisionError):
            await queue.run(f"caller{number % 7}", lambda: 1 / (number % 3))

    async with anyio.create_task_group() as tasks:
        for number in range(200):
            tasks.start_soon(call, number)
    await run_all(queue, [int] * 20)
    assert len(queue) == 0


async def test_a_call_that_is_cancelled_before_its_turn_never_runs_and_holds_nothing(queue):
    ran, may_end = [], threading.Event()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(queue.run, "ana", partial(may_end.wait, 120))
        await anyio.wait_all_tasks_blocked()
        with anyio.move_on_after(0):
            await queue.run("bo", partial(ran.append, "bo"))
        may_end.set()
    await run_all(queue, [partial(ran.append, "cy")])
    assert ran == ["cy"]

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import pytest

from sense_runtime.concurrency.cancellation import Cancellation, Cancelled
from sense_runtime.errors import SenseError
from sense_runtime.models.embedding.base import prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec
from tests.loopback import embeddings, serving


@pytest.fixture
def server():
    with serving(embeddings("first")) as server:
        yield server


@pytest.fixture
def embedder(server, tmp_path):
    embedder = prepare_embedder(EmbedderSpec(provider="openai", model="first", baseUrl=server.url), tmp_path)
    server.requests.clear()
    return embedder


@contextmanager
def recorded_sleeps():
    """The seconds of each wait between attempts, which takes no time."""
    sleeps = []
    with mock.patch("time.sleep", sleeps.append):
        yield sleeps


def refusing(times, status=429, headers=None, body=b""):
    def answer(request):
        if len(request.server.requests) > times:
            embeddings("first")(request)
        else:
            request.reply(body, status, headers)

    return answer


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"Retry-After": "60"}, 60),
        (429, {"Retry-After": "60", "retry-after-ms": "45500"}, 45.5),
        (503, {"Date": "Wed, 21 Oct 2015 07:28:00 GMT", "Retry-After": "Wed, 21 Oct 2015 07:28:50 GMT"}, 50),
    ],
)
def test_a_build_waits_as_long_and_as_often_as_the_server_asks(embedder, server, caplog, status, headers, seconds):
    server.answer = refusing(5, status, headers)
    with recorded_sleeps() as sleeps:
        assert embedder.embed(["pump"]).shape == (1, 32)
    assert len(sleeps) == 5 and all(seconds <= slept < seconds + 1 for slept in sleeps)
    assert "is busy. Trying again in" in caplog.text


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "soon"}, {"Retry-After": "nan"}, {"Retry-After": "-1"}])
def test_a_rate_limit_that_names_no_time_is_given_over_a_minute(embedder, server, headers):
    server.answer = refusing(100, headers=headers)
    with recorded_sleeps() as sleeps, pytest.raises(SenseError, match="answered 429"):
        embedder.embed(["pump"])
    assert 60 < sum(sleeps) < 180


@pytest.mark.parametrize(
    ("refusal", "message", "requests"),
    [
        ({"headers": {"Retry-After": "86400"}}, "asks for a wait of 86,400 s", 1),
        ({"headers": {"Retry-After": "59"}}, "asks for a wait of 59 s", 11),
        ({"body": b'{"error": {"code": "insufficient_quota"}}'}, "insufficient_quota", 1),
    ],
)
def test_a_build_does_not_wait_in_vain(embedder, server, refusal, message, requests):
    server.answer = refusing(100, **refusal)
    with recorded_sleeps(), pytest.raises(SenseError, match=message):
        embedder.embed(["pump"])
    assert len(server.requests) == requests


def test_a_served_query_takes_a_short_wait_and_reports_a_long_one(embedder, server):
    server.answer = refusing(1, headers={"retry-after-ms": "10"})
    assert Cancellation().run(lambda: embedder.embed_queries(["pump"])).shape == (1, 32)
    server.answer = refusing(100, headers={"Retry-After": "60"})
    with pytest.raises(SenseError, match="asks for a wait of 60 s"):
        Cancellation().run(lambda: embedder.embed_queries(["pump"]))
    assert len(server.requests) == 3


@pytest.mark.parametrize("is_silent", [True, False], ids=["in a request", "between requests"])
def test_a_served_query_can_be_cancelled(embedder, server, is_silent):
    call, asked, over = Cancellation(), threading.Event(), threading.Event()

    def answer(request):
        if not is_silent:
            request.reply(status=429, headers={"Retry-After": "4"})
        asked.set()
        over.wait()

    server.answer = answer
    with ThreadPoolExecutor(1) as pool:
        try:
            outcome = pool.submit(call.run, lambda: embedder.embed_queries(["pump"]))
            assert asked.wait(30)
            call.cancel()
            assert isinstance(outcome.exception(30), Cancelled) and len(server.requests) == 1
        finally:
            over.set()

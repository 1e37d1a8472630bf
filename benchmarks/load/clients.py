"""Clients that call without a pause and check every answer, each call going to the next replica that is ready."""

import itertools
import random
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from typing import Any

from benchmarks.empty_server import TOOL
from benchmarks.load.pack import words
from benchmarks.load.servers import HOST, LEGACY, NEWEST, CallError, Replica, call

_PROBE_SECONDS = 0.25
_QUESTIONS = ("How many orders are there?", "Who supplies the Latch Hinge?", "How should a battery be stored?")
_WRITING_SHARE = 0.1
_ITEMS_OF_A_CLIENT = 3


@dataclass
class LoadStats:
    seconds: list[float] = field(default_factory=list)
    """The latency of each call that succeeded."""
    builds: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    elapsed: float = 0

    @property
    def rate(self) -> float:
        return len(self.seconds) / self.elapsed

    def percentile(self, percent: int) -> float:
        return statistics.quantiles(self.seconds, n=100, method="inclusive")[percent - 1]


class Balancer:
    """A stand-in for a load balancer that has health checks, no sticky routing and no retries."""

    def __init__(self, replicas: Sequence[Replica]) -> None:
        self._ready = dict.fromkeys(replicas, True)
        self._outages: Counter[Replica] = Counter()
        self._turns = itertools.count()

    def probe(self, replica: Replica) -> None:
        was_ready, self._ready[replica] = self._ready[replica], replica.is_ready()
        self._outages[replica] += was_ready and not self._ready[replica]

    def choose(self) -> tuple[int, int]:
        """A port, and a number that changes when connections to it must no longer be used."""
        if not (ready := [replica for replica, is_ready in self._ready.items() if is_ready]):
            time.sleep(_PROBE_SECONDS)
            raise CallError("no replica is ready")
        replica = ready[next(self._turns) % len(ready)]
        return replica.port, self._outages[replica]


class Client:
    def __init__(self, number: int, token: str, balancer: Balancer, stats: LoadStats) -> None:
        self.number, self.rng = number, random.Random(number)
        self.session: str | None = None if number % 4 < 2 else "work"
        """Half are given a name by the server. The rest all use one name, which only their tokens tell apart."""
        self._token, self._balancer, self._stats = token, balancer, stats
        self._connections: dict[tuple[int, int], HTTPConnection] = {}

    def call(self, tool: str, **arguments: Any) -> Any:
        try:
            if (target := self._balancer.choose()) not in self._connections:
                self._connections[target] = HTTPConnection(HOST, target[0], timeout=60)
            started = time.perf_counter()
            data = call(self._connections[target], (NEWEST, LEGACY)[self.number % 2], self._token, tool, arguments)
        except CallError as error:
            self._stats.failed.append(str(error))
            raise
        self._stats.seconds.append(time.perf_counter() - started)
        self._stats.builds.append(data.get("build"))
        return data

    def expect(self, what: str, found: object, expected: object) -> None:
        if found != expected:
            self._stats.wrong.append(f"client {self.number} had {found!r} as its {what}, not {expected!r}")

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()


def idle_round(client: Client) -> None:
    client.call(TOOL)


def agent_round(notes: int, editions: Mapping[str, str]) -> Callable[[Client], None]:
    """Five calls, and now and then four more that write and read back."""
    vocabulary = words()

    def work(client: Client) -> None:
        note, query = client.rng.randrange(notes), " ".join(client.rng.choices(vocabulary, k=6))
        moved = client.call("sense_move", target=f"to_point:note{note}", session=client.session)
        session = client.session = moved["session"]
        client.call("vector_search", query=query)
        client.expect("position", client.call("sense_look", query=query, session=session)["position"], f"Note {note}")
        client.call("ask", question=client.rng.choice(_QUESTIONS))
        answer = client.call("sql", query="SELECT edition FROM edition")
        client.expect("edition", answer["rows"], [[editions[answer["build"]]]])
        if client.rng.random() < _WRITING_SHARE:
            client.call("sense_remember", name=f"mark{client.number}", session=session)
            marks = [(mark["name"], mark["position"]) for mark in client.call("sense_history")["bookmarks"]]
            client.expect("bookmarks", marks, [(f"mark{client.number}", f"Note {note}")])
            item = f"item{client.number}-{note % _ITEMS_OF_A_CLIENT}"
            client.call("sense_ingest", items=[{"id": item, "text": query}])
            client.expect("item", client.call("read", id=item)["text"], query)

    return work


@contextmanager
def load(replicas: Sequence[Replica], tokens: Sequence[str], work: Callable[[Client], None]) -> Iterator[LoadStats]:
    """One client for each token, until the block ends."""
    balancer, stats, stop = Balancer(replicas), LoadStats(), threading.Event()

    def probe(replica: Replica) -> None:
        while not stop.wait(_PROBE_SECONDS):
            balancer.probe(replica)

    def run(client: Client) -> None:
        while not stop.is_set():
            with suppress(CallError):
                work(client)
        client.close()

    started = time.monotonic()
    with ThreadPoolExecutor(len(tokens) + len(replicas)) as pool:
        running = [pool.submit(run, Client(number, token, balancer, stats)) for number, token in enumerate(tokens)]
        running += [pool.submit(probe, replica) for replica in replicas]
        try:
            yield stats
        finally:
            stop.set()
        for thread in running:
            thread.result()
    stats.elapsed = time.monotonic() - started

"""What a network server tells Prometheus."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sense_runtime.engine.follower import Follower
from sense_runtime.server.calls import Call, CallQueue

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics(Collector):
    def __init__(self, followers: Sequence[Follower], queue: CallQueue) -> None:
        self._followers = followers
        self._queue = queue
        self.registry = registry = CollectorRegistry()
        self._calls = Counter("sense_calls", "Tool calls.", ["pack", "tool", "outcome"], registry=registry)
        self._seconds = Histogram(
            "sense_call_seconds",
            "Time to answer, with the wait.",
            ["pack", "tool"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.refusals = Counter("sense_refused_requests", "Refused HTTP requests.", ["status"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def count(self, call: Call) -> None:
        self._calls.labels(call.pack, call.tool, call.outcome).inc()
        if call.outcome == "ok":
            self._seconds.labels(call.pack, call.tool).observe(call.seconds)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("sense_calls_under_way", "Calls running or waiting.", len(self._queue))
        builds = GaugeMetricFamily("sense_build_info", "The build in service.", labels=["pack", "build"])
        behind = GaugeMetricFamily("sense_release_refused", "1 while the latest release is refused.", labels=["pack"])
        for follower in self._followers:
            builds.add_metric([follower.live.name, follower.live.current.outline.id], 1)
            behind.add_metric([follower.live.name], follower.behind)
        yield from (builds, behind)

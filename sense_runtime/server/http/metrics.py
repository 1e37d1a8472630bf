"""An HTTP server's Prometheus metrics."""

from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sense_runtime.engine.watcher import ReleaseWatcher
from sense_runtime.server.calls import CallQueue, CallRecord

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics(Collector):
    def __init__(self, watchers: Sequence[ReleaseWatcher], queue: CallQueue) -> None:
        self._watchers = watchers
        self._queue = queue
        self.registry = registry = CollectorRegistry()
        self._calls = Counter("sense_calls", "Tool calls.", ["pack", "tool", "outcome"], registry=registry)
        self._answers = Counter(
            "sense_answers", "Results that have a status.", ["pack", "tool", "status", "route"], registry=registry
        )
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

    def count(self, call: CallRecord) -> None:
        self._calls.labels(call.pack, call.tool, call.outcome).inc()
        if call.status:
            self._answers.labels(call.pack, call.tool, call.status, call.route).inc()
        if call.outcome == "ok":
            self._seconds.labels(call.pack, call.tool).observe(call.seconds)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("sense_calls_under_way", "Calls running or waiting.", len(self._queue))
        builds = GaugeMetricFamily("sense_build_info", "The build in service.", labels=["pack", "build"])
        behind = GaugeMetricFamily("sense_release_refused", "1 while the latest release is refused.", labels=["pack"])
        for watcher in self._watchers:
            builds.add_metric([watcher.live.name, watcher.live.current.header.id], 1)
            behind.add_metric([watcher.live.name], watcher.behind)
        yield from (builds, behind)

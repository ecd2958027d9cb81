"""What Prometheus is told. Every label takes its values from the code, so none holds private text."""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway import __version__
from gateway.conversations.index.indexer import MessageIndexer
from gateway.domain.errors import Denied, Invalid, NotFound, Stale, Throttled, Unavailable
from gateway.memories.index.search import Search
from gateway.memories.sql import memories, redactions
from gateway.replication.backups.schedule import BackupStatus, backup_status
from gateway.replication.health import Health, replica_health
from gateway.runtime.core import Core

PREFIX = "memory_gateway_"

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class CallOutcome(StrEnum):
    OK = "ok"
    INVALID = "invalid"
    DENIED = "denied"
    NOT_FOUND = "not_found"
    STALE = "stale"
    THROTTLED = "throttled"
    UNAVAILABLE = "unavailable"
    ERROR = "error"

    @classmethod
    def of(cls, error: Exception) -> "CallOutcome":
        return next((outcome for kind, outcome in _OUTCOMES.items() if isinstance(error, kind)), cls.ERROR)


_OUTCOMES = {
    Invalid: CallOutcome.INVALID,
    Denied: CallOutcome.DENIED,
    NotFound: CallOutcome.NOT_FOUND,
    Stale: CallOutcome.STALE,
    Throttled: CallOutcome.THROTTLED,
    Unavailable: CallOutcome.UNAVAILABLE,
}


class Metrics:
    """Counts this process's events, and reads the store's state at each scrape."""

    def __init__(self, core: Core, search: Search, messages: MessageIndexer) -> None:
        self.registry = CollectorRegistry()
        self._calls = self._counter("tool_calls", "Tool calls.", "tool", "outcome")
        self._refused = self._counter("refused_credentials", "Requests refused at the gate.", "reason")
        self._throttled = self._counter("rate_limited", "Calls refused by a rate limit.")
        self._seconds = Histogram(
            PREFIX + "tool_call_duration_seconds",
            "Time to answer a tool call.",
            ("tool", "outcome"),
            buckets=_SECONDS,
            registry=self.registry,
        )
        ProcessCollector(namespace=PREFIX.rstrip("_"), registry=self.registry)
        self.registry.register(_State(core, search, messages))

    def call(self, tool: str, outcome: str, seconds: float) -> None:
        """`tool` is a name from the catalog, or "unknown": never what the client sent."""
        self._calls.labels(tool, outcome).inc()
        self._seconds.labels(tool, outcome).observe(seconds)

    def refused(self, reason: str) -> None:
        self._refused.labels(reason).inc()

    def throttled(self) -> None:
        self._throttled.inc()

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(PREFIX + name, meaning, labels, registry=self.registry)


class _State(Collector):
    def __init__(self, core: Core, search: Search, messages: MessageIndexer) -> None:
        self._core = core
        self._search = search
        self._messages = messages

    def collect(self) -> Iterator[Metric]:
        yield _labelled(GaugeMetricFamily, "build_info", "The release.", "version", {__version__: 1})
        yield _gauge("search_hybrid", "1 once the embedding model is loaded.", self._search.state == "hybrid")
        try:
            stored = list(self._store())
        except Unavailable:
            # The scrape must still succeed, or a database outage would look like a dead gateway.
            stored = []
        yield _gauge("store_up", "1 if the store answers.", bool(stored))
        yield from stored
        if health := replica_health(self._core.settings, self._core.clock):
            yield from _replica(health)
        if status := backup_status(self._core.settings):
            yield from _backups(status, self._core.settings.backup_interval)

    def _store(self) -> Iterator[Metric]:
        with self._core.db.read() as tx:
            by_status, by_kind = memories.count_by_status(tx), redactions.of_all(tx)
        statuses = {status.value: count for status, count in by_status.items()}
        yield _labelled(GaugeMetricFamily, "memories", "Memories of all users.", "status", statuses)
        yield _labelled(CounterMetricFamily, "redactions", "Secrets kept out of the store.", "kind", by_kind)
        yield _gauge("store_size_bytes", "The store's size on disk.", self._core.db.size())
        backlog = self._search.backlog() + self._messages.backlog()
        yield _gauge("embedding_backlog", "Passages that await a vector.", backlog)


def _replica(health: Health) -> Iterator[Metric]:
    verified = health.verified_at.timestamp() if health.verified_at else 0
    yield _gauge("replica_lag_seconds", "Time since the replica was known to be complete.", health.lag)
    yield _gauge("replica_lease_lost", "1 if another gateway took the replica.", health.state == "refused")
    yield _gauge("replica_last_verified_timestamp_seconds", "When a trial restore last matched.", verified)
    yield _gauge(
        "replica_verify_failed", "1 if the latest trial restore failed.", bool(health.verify_problem)
    )


def _backups(status: BackupStatus, interval: timedelta) -> Iterator[Metric]:
    succeeded = status.succeeded_at.timestamp() if status.succeeded_at else 0
    yield _gauge(
        "backup_last_success_timestamp_seconds", "When a scheduled backup last succeeded.", succeeded
    )
    yield _gauge("backup_interval_seconds", "Time between scheduled backups.", interval.total_seconds())
    yield _gauge("backup_failed", "1 if the latest scheduled backup failed.", bool(status.problem))


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(PREFIX + name, meaning, float(value))


def _labelled(
    kind: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    meaning: str,
    label: str,
    values: dict[str, int],
) -> Metric:
    family = kind(PREFIX + name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family

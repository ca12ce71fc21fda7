"""The numbers of all processes in Prometheus' text format. The first scrape imports it."""

import time
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from controlplane.metrics import recording
from controlplane.metrics.ledger import Counts
from resources.models import Counter, LogEntry
from resources.storage import retention

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_LABELS = ("verb", "group", "resource", "subresource")
_BOUNDS = (*map(str, recording.BUCKET_SECONDS), "+Inf")


def render(plane: "ControlPlane") -> bytes:
    return generate_latest(_Server(plane))


class _Server(Collector):
    def __init__(self, plane: "ControlPlane") -> None:
        self._plane = plane

    def collect(self) -> Iterator[Metric]:
        counts, levels = self._plane.metrics.ledger.totals()
        yield from _requests(_named(recording.REQUESTS, counts))
        yield from _flow_control(_named(recording.REJECTED, counts), levels)
        errors = CounterMetricFamily(
            "controlplane_reconcile_errors", "Failures of a controller.", labels=["controller"]
        )
        for labels, (count,) in _named(recording.RECONCILE_ERRORS, counts).items():
            errors.add_metric(labels, count)
        yield errors
        durations = HistogramMetricFamily(
            "controlplane_reconcile_duration_seconds", "Time that one run of a controller took.", labels=["controller"]
        )
        for labels, (*buckets, seconds) in _named(recording.RECONCILES, counts).items():
            durations.add_metric(labels, list(zip(_BOUNDS, accumulate(buckets), strict=True)), seconds)
        yield durations
        prefix = recording.QUEUE_DEPTH
        depths = {name.removeprefix(prefix): depth for name, depth in levels.items() if name.startswith(prefix)}
        waiting = GaugeMetricFamily("workqueue_depth", "Keys that wait for one controller.", labels=["name"])
        for name, depth in sorted(depths.items()):
            waiting.add_metric([name], depth)
        yield waiting
        for name, text, value in (
            ("watchers", "Open watches.", levels.get(recording.WATCHERS, 0)),
            (
                "controllers_up",
                "1 if the controllers run, and otherwise 0.",
                int(not self._plane.manager.monitor.fault()),
            ),
            ("queue_depth", "Keys that wait for a controller.", sum(depths.values())),
            (
                "compaction_lag_seconds",
                "How long the oldest change has outlived its retention.",
                _compaction_lag(self._plane),
            ),
            ("history_bytes", "The size of history.", self._plane.store.rows(Counter).get().history_bytes),
            (
                "history_window_seconds",
                "How far back a restore reaches in the namespace where that is shortest.",
                retention.window(self._plane.store, None, self._plane.config.history_seconds),
            ),
        ):
            yield GaugeMetricFamily(f"controlplane_{name}", text, value)


def _named(name: str, counts: Counts) -> Counts:
    return {series[1:]: values for series, values in sorted(counts.items()) if series[0] == name}


def _flow_control(counts: Counts, levels: Mapping[str, float]) -> Iterator[Metric]:
    rejected = CounterMetricFamily(
        "apiserver_flowcontrol_rejected_requests", "Requests that got no turn.", labels=["priority_level", "reason"]
    )
    for labels, (count,) in counts.items():
        rejected.add_metric(labels, count)
    yield rejected
    queued = GaugeMetricFamily(
        "apiserver_flowcontrol_current_inqueue_requests", "Requests that wait for a turn.", labels=["priority_level"]
    )
    for name, waiting in sorted(levels.items()):
        if name.startswith(recording.QUEUED):
            queued.add_metric([name.removeprefix(recording.QUEUED)], waiting)
    yield queued


def _requests(counts: Counts) -> Iterator[Metric]:
    total = CounterMetricFamily("apiserver_request", "Requests that were answered.", labels=[*_LABELS, "code"])
    by_code: dict[tuple[str, ...], list[list[float]]] = {}
    for labels, values in counts.items():
        total.add_metric(labels, sum(values[:-1]))
        by_code.setdefault(labels[:-1], []).append(values)
    yield total
    latency = HistogramMetricFamily("apiserver_request_duration_seconds", "Time until a reply began.", labels=_LABELS)
    for labels, rows in by_code.items():
        *buckets, seconds = map(sum, zip(*rows, strict=True))
        latency.add_metric(labels, list(zip(_BOUNDS, accumulate(buckets), strict=True)), seconds)
    yield latency


def _compaction_lag(plane: "ControlPlane") -> float:
    retained = (
        plane.store.rows(LogEntry)
        .filter(revision__gt=plane.store.rows(Counter).get().compacted_revision)
        .order_by("revision")
    )
    oldest = retained.values_list("time", flat=True).first()
    return 0 if oldest is None else max(0, time.time() - oldest - plane.config.watch_retention_seconds)

"""Takes the measurements. A label holds only what the server itself knows, never a client's text."""

from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from controlplane.metrics.ledger import Ledger, Series
from resources.machinery.errors import NotFound
from resources.machinery.names import GroupVersionResource

if TYPE_CHECKING:
    from resources.registry.context import Context

REQUESTS, RECONCILES, RECONCILE_ERRORS, WATCHERS = "requests", "reconciles", "reconcile_errors", "watchers"
QUEUE_DEPTH = "queue_depth/"  # A controller's name follows.
REJECTED, QUEUED = "rejected", "queued/"  # A priority level follows the second.
BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0)
MOST_SERIES = 2000  # in a process: definitions may come and go without end

_VERBS = {
    verb: verb.upper()
    for verb in ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "post", "put")
}
_NO_RESOURCE = ("", "", "")


class Metrics:
    def __init__(self, folder: Path) -> None:
        self.ledger = Ledger(folder)

    def request(self, method: str, context: "Context | None", code: int, seconds: float) -> None:
        """On the event loop only. A series has a count for each bucket, one for all that is slower, and the sum."""
        verb, about = method.lower(), _NO_RESOURCE
        if context and (access := context.access):
            verb = access.verb
            if access.resource:
                try:
                    resource = context.catalog[GroupVersionResource(*access[1:4])]
                except NotFound:
                    pass
                else:
                    part = access.subresource
                    about = (access.group, access.resource, part if part in resource.subresources else "")
        series = (REQUESTS, _VERBS.get(verb, "OTHER"), *about, str(code))
        values = self.ledger.counts.get(series) or self._new_request_series(series)
        values[bisect_left(BUCKET_SECONDS, seconds)] += 1
        values[-1] += seconds
        self.ledger.changed()

    def _new_request_series(self, series: Series) -> list[float]:
        if len(self.ledger.counts) >= MOST_SERIES:
            series = (*series[:2], *_NO_RESOURCE, series[-1])
        return self.ledger.counts.setdefault(series, [0] * (len(BUCKET_SECONDS) + 2))

    def watchers(self, change: int) -> None:
        """On the event loop only."""
        self.ledger.levels[WATCHERS] = self.ledger.levels.get(WATCHERS, 0) + change
        self.ledger.changed()

    def queued(self, level: str, count: int) -> None:
        """On the event loop only."""
        self.ledger.levels[QUEUED + level] = count
        self.ledger.changed()

    def rejected(self, level: str, reason: str) -> None:
        """On the event loop only."""
        self.ledger.counts.setdefault((REJECTED, str(level), reason), [0])[0] += 1
        self.ledger.changed()

    def reconcile_errors(self, controller: str) -> None:
        """Count one reconcile that failed."""
        self.ledger.counts.setdefault((RECONCILE_ERRORS, controller), [0])[0] += 1
        self.ledger.changed()

    def reconciled(self, controller: str, seconds: float) -> None:
        values = self.ledger.counts.setdefault((RECONCILES, controller), [0] * (len(BUCKET_SECONDS) + 2))
        values[bisect_left(BUCKET_SECONDS, seconds)] += 1
        values[-1] += seconds
        self.ledger.changed()

    def queue_depths(self, by_controller: Mapping[str, int]) -> None:
        """How many keys wait for each controller. A dispatcher that stops says 0."""
        levels = {QUEUE_DEPTH + name: depth for name, depth in by_controller.items()}
        if not levels.items() <= self.ledger.levels.items():
            self.ledger.levels.update(levels)
            self.ledger.changed()

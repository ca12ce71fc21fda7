"""Limits the requests that a process holds, running or queued, by count and by bytes. It all runs on the event loop.

Probes and watches that are opening have limits of their own. A request that waits for something slow, such as a
webhook, stops counting as ordinary and counts against the limit for slow requests. While that limit is reached, only
requests of the same flow (method, resource and namespace) as a slow one are refused, and all others are served.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any, TypeVar

from controlplane.audit.events import Scope
from resources.concurrency import slots
from resources.machinery.errors import TooManyRequests

T = TypeVar("T")

MOST_REQUESTS = 600
MOST_SLOW = 256
MOST_BYTES = 256 * 1024 * 1024
SMALL_BODY_BYTES = 64 * 1024  # A body up to this size is limited by count alone, so large ones cannot exclude it.

_WATCH = re.compile(rb"(?:^|&)watch=(?:[tT]rue|1)(?:&|$)")
_COLLECTION = re.compile(r"(?:/api/[^/]+|/apis/[^/]+/[^/]+)(?:/namespaces/([^/]+))?/([^/]+)")


def overloaded() -> TooManyRequests:
    return TooManyRequests("the server has too many requests; try again later", {"retryAfterSeconds": 1})


@dataclass(slots=True)
class Limit:
    most: int
    count: int = 0
    size: int = 0

    def fits(self, size: int, factor: int = 1) -> bool:
        """Whether one more request of this size stays within `factor` times the limit."""
        return self.count < self.most * factor and (size <= SMALL_BODY_BYTES or self.size + size <= MOST_BYTES * factor)


class InFlight:
    def __init__(self) -> None:
        self.ordinary, self.slow = Limit(MOST_REQUESTS), Limit(MOST_SLOW)
        self.watches, self.probes = Limit(4096), Limit(256)
        self.slow_flows: Counter[tuple[str, ...]] = Counter()

    def enter(self, scope: Scope, size: int, pool: Executor, *, is_probe: bool) -> "RequestSlot | None":
        """None if its limit is reached."""
        limit = self.ordinary
        if is_probe:
            limit = self.probes
        elif scope["query_string"] and scope["method"] == "GET" and _WATCH.search(scope["query_string"]):
            limit = self.watches
        if not limit.fits(size) or (self.slow.count and self._is_like_slow_ones(scope, size)):
            return None
        return RequestSlot(self, limit, scope, size, pool)

    def _is_like_slow_ones(self, scope: Scope, size: int) -> bool:
        """A flow in one namespace is refused at the limit, and in every namespace at twice the limit."""
        return any(
            not self.slow.fits(size, factor) and flow in self.slow_flows for factor, flow in enumerate(_flows(scope), 1)
        )


def _flows(scope: Scope) -> tuple[tuple[str, ...], ...]:
    """The flows of a request: its method and resource in its namespace, and then in any namespace."""
    found = _COLLECTION.match(scope["path"])
    namespace, resource = found.groups("") if found else ("", scope["path"])
    return (scope["method"], resource, namespace), (scope["method"], resource)


class RequestSlot(Executor):
    """A request's share of a limit. It is its executor too, so that work on any thread can report a slow wait."""

    def __init__(self, in_flight: InFlight, limit: Limit, scope: Scope, size: int, pool: Executor) -> None:
        self._in_flight, self._scope, self._size, self._pool = in_flight, scope, size, pool
        self._limit: Limit | None = limit
        self._loop = asyncio.get_running_loop()
        self._slot = slots.Slot(self._on_slow_wait)
        limit.count += 1
        limit.size += size

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._pool.submit(self.run, fn, *args, **kwargs)

    def run(self, work: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        token = slots.held.set((*slots.held.get(), self._slot))
        try:
            return work(*args, **kwargs)
        finally:
            slots.held.reset(token)

    def leave(self) -> None:
        limit, self._limit = self._limit, None
        if limit is None:
            return
        limit.count -= 1
        limit.size -= self._size
        if limit is self._in_flight.slow:
            self._in_flight.slow_flows -= Counter(_flows(self._scope))

    def _on_slow_wait(self) -> None:
        self._loop.call_soon_threadsafe(self._count_as_slow)

    def _count_as_slow(self) -> None:
        slow = self._in_flight.slow
        # Requests that were admitted before the limit was reached may exceed it, up to four times.
        if self._limit is self._in_flight.ordinary and slow.fits(self._size, factor=4):
            self.leave()
            self._limit = slow
            slow.count += 1
            slow.size += self._size
            self._in_flight.slow_flows.update(_flows(self._scope))

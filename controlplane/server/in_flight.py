"""Bounds the requests that a process holds, running or queued, by count and by bytes. All of it runs on the event loop.

Probes and opening watches have rooms of their own. A request that waits for something slow, such as a webhook, moves
aside into another. Once that one is full, only requests like those in it are refused.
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
MOST_HELD_UP = 256
MOST_BYTES = 256 * 1024 * 1024
SMALL_BODY_BYTES = 64 * 1024  # The counts bound these well enough, so large ones never crowd them out.

_WATCH = re.compile(rb"(?:^|&)watch=(?:[tT]rue|1)(?:&|$)")
_COLLECTION = re.compile(r"(?:/api/[^/]+|/apis/[^/]+/[^/]+)(?:/namespaces/([^/]+))?/([^/]+)")


def overloaded() -> TooManyRequests:
    return TooManyRequests("the server has too many requests; try again later", {"retryAfterSeconds": 1})


@dataclass(slots=True)
class Limit:
    most: int
    count: int = 0
    size: int = 0

    def fits(self, size: int, stretch: int = 1) -> bool:
        return self.count < self.most * stretch and (
            size <= SMALL_BODY_BYTES or self.size + size <= MOST_BYTES * stretch
        )


class InFlight:
    def __init__(self) -> None:
        self.ordinary, self.held_up = Limit(MOST_REQUESTS), Limit(MOST_HELD_UP)
        self.watches, self.probes = Limit(4096), Limit(256)
        self.held_up_flows: Counter[tuple[str, ...]] = Counter()

    def enter(self, scope: Scope, size: int, pool: Executor, *, is_probe: bool) -> "RequestSlot | None":
        """None if there is no room."""
        room = self.ordinary
        if is_probe:
            room = self.probes
        elif scope["query_string"] and scope["method"] == "GET" and _WATCH.search(scope["query_string"]):
            room = self.watches
        if not room.fits(size) or (self.held_up.count and self._would_be_held_up(scope, size)):
            return None
        return RequestSlot(self, room, scope, size, pool)

    def _would_be_held_up(self, scope: Scope, size: int) -> bool:
        return any(
            not self.held_up.fits(size, stretch) and flow in self.held_up_flows
            for stretch, flow in enumerate(_flows(scope), 1)
        )


def _flows(scope: Scope) -> tuple[tuple[str, ...], ...]:
    """What a request is like: narrowly, and then in whichever namespace."""
    found = _COLLECTION.match(scope["path"])
    namespace, resource = found.groups("") if found else ("", scope["path"])
    return (scope["method"], resource, namespace), (scope["method"], resource)


class RequestSlot(Executor):
    """A request's share of a room. It is the request's pool too, so that it is known on every thread that it uses."""

    def __init__(self, rooms: InFlight, room: Limit, scope: Scope, size: int, pool: Executor) -> None:
        self._in_flight, self._scope, self._size, self._pool = rooms, scope, size, pool
        self._room: Limit | None = room
        self._loop = asyncio.get_running_loop()
        self._place = slots.Slot(self._step_aside)
        room.count += 1
        room.size += size

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._pool.submit(self.run, fn, *args, **kwargs)

    def run(self, work: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        token = slots.held.set((*slots.held.get(), self._place))
        try:
            return work(*args, **kwargs)
        finally:
            slots.held.reset(token)

    def leave(self) -> None:
        room, self._room = self._room, None
        if room is None:
            return
        room.count -= 1
        room.size -= self._size
        if room is self._in_flight.held_up:
            self._in_flight.held_up_flows -= Counter(_flows(self._scope))

    def _step_aside(self) -> None:
        self._loop.call_soon_threadsafe(self._move)

    def _move(self) -> None:
        aside = self._in_flight.held_up
        # Those who were let in before it filled up stretch it, though not without end.
        if self._room is self._in_flight.ordinary and aside.fits(self._size, stretch=4):
            self.leave()
            self._room = aside
            aside.count += 1
            aside.size += self._size
            self._in_flight.held_up_flows.update(_flows(self._scope))

"""One watch: the present objects if they were asked for, then the log up to where the hub is, then what it pushes."""

import asyncio
import random
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from dataclasses import dataclass

from django.http import HttpResponseBase

from controlplane.api.base import as_status_error
from controlplane.api.forms import Form
from controlplane.api.watch.events import Interest, error_line
from controlplane.api.watch.hub import Hub, Watcher
from controlplane.auth.permissions import Permit
from resources.registry.list import requested_revision, require_reached, scan
from resources.registry.options import ListOptions
from resources.registry.selection import Selection
from resources.storage import reads
from resources.storage.rows import ChangeType

InTurn = Callable[..., Awaitable[bytes | None]]  # runs a function on a thread, in the caller's turn

BOOKMARK_SECONDS = 60
_BOOKMARK_TICK_SECONDS = 2  # Many bookmarks at one moment cost less than each at a moment of its own.
_LAST_BOOKMARK_SECONDS = 2  # before the watch's end, so that the client resumes from as late as it can
_LONGEST_SECONDS = 10**8
_DEFAULT_SECONDS = (1800, 3600)  # spread out, so that clients do not all come back at once


@dataclass(frozen=True)
class Watch:
    interest: Interest
    since: int
    initial_events: bool
    options: ListOptions
    permit: Permit
    token_seconds: float  # until the caller's token expires

    def is_current(self) -> bool:
        """The hub ends a watch whose definition or grant changes, but may have passed that before this one joined."""
        stored = self.interest.selection.resource.stored
        return self.permit.plane.catalog().for_storage(stored.storage_name) is stored and self.permit.still_holds()

    def backlog(self, through: int) -> Iterator[bytes]:
        """What comes before the hub's lines. It reads the database, so it is for a thread of the pool."""
        interest, selection, cursor = self.interest, self.interest.selection, self.since
        store = self.permit.plane.store
        if self.initial_events:
            for rows in scan(store, selection, cursor):
                yield interest.lines(ChangeType.ADDED, rows)
            if self.options.send_initial_events and self.options.allow_watch_bookmarks:
                yield interest.bookmark_line(cursor, ends_initial_events=True)
        while cursor < through:
            changes = reads.changes_of(store, selection.resource.storage_name, selection.namespace, cursor, through)
            yield b"".join(map(interest.change_line, changes))
            cursor = changes[-1].revision if changes else through


class WatchResponse(HttpResponseBase):
    streaming = is_watch = True

    def __init__(self, watch: Watch) -> None:
        super().__init__(content_type="application/json")
        self._watch = watch
        self.watcher = Watcher(watch.interest, watch.since, watch.permit)

    async def lines(self, hub: Hub, in_turn: InTurn) -> AsyncGenerator[bytes, None]:
        headed, loop = False, asyncio.get_running_loop()
        expiry = loop.call_later(min(self._watch.token_seconds, _LONGEST_SECONDS), self.watcher.end)
        try:
            async for lines in self._all_lines(hub, in_turn):
                if lines:
                    yield lines if headed else self._watch.interest.with_headings(lines)
                    headed = True
        except Exception as error:
            yield error_line(as_status_error(error))
        finally:
            expiry.cancel()
            hub.leave(self.watcher)

    async def _all_lines(self, hub: Hub, in_turn: InTurn) -> AsyncGenerator[bytes, None]:
        watch, watcher, loop = self._watch, self.watcher, asyncio.get_running_loop()
        seconds = watch.options.timeout_seconds or random.uniform(*_DEFAULT_SECONDS)
        deadline = loop.time() + min(seconds, _LONGEST_SECONDS)
        joined_at = await hub.join(watcher)
        if not await hub.run_reading(hub.pool, watch.is_current):
            return
        if watch.initial_events or watch.since < joined_at:
            backlog = watch.backlog(joined_at)
            while (lines := await in_turn(next, backlog, None)) is not None:
                yield lines
                if watcher.ended:
                    return
        for moment in _bookmark_times(loop.time(), deadline) if watch.options.allow_watch_bookmarks else ():
            async for lines in self._pushed_until(moment, hub):
                yield lines
            if watcher.ended:
                break
            # It joins the same queue as the events, so it cannot overtake one.
            watcher.push(watch.interest.bookmark_line(max(hub.revision, watch.since)))
        async for lines in self._pushed_until(deadline, hub):
            yield lines

    async def _pushed_until(self, moment: float, hub: Hub) -> AsyncGenerator[bytes, None]:
        watcher, interest, loop, due = self.watcher, self.watcher.interest, asyncio.get_running_loop(), False

        def ring() -> None:
            nonlocal due
            due = True
            watcher.stirred.set()

        timer = loop.call_at(moment, ring)
        try:
            while True:
                over, pushed = due or watcher.ended, watcher.take()
                if pushed and interest.blocks:
                    yield await loop.run_in_executor(hub.pool, interest.encode, pushed)
                elif pushed:
                    yield interest.encode(pushed)
                if over:
                    return
                await watcher.stirred.wait()
        finally:
            timer.cancel()


def _bookmark_times(now: float, deadline: float) -> Iterator[float]:
    last = deadline - _LAST_BOOKMARK_SECONDS
    while now < last:
        now = min((now + BOOKMARK_SECONDS) // _BOOKMARK_TICK_SECONDS * _BOOKMARK_TICK_SECONDS, last)
        yield now


def open_watch(selection: Selection, options: ListOptions, form: Form | None, permit: Permit) -> WatchResponse:
    store = permit.plane.store
    since = requested_revision(options.resource_version)
    initial_events = not since if options.send_initial_events is None else options.send_initial_events
    if initial_events or not since:
        since = require_reached(store, since)
    token_seconds = permit.credentials.seconds_left(permit.plane)
    return WatchResponse(Watch(Interest(selection, form), since, initial_events, options, permit, token_seconds))

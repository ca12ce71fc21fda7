"""Fans the log out to the open watches of this process. All of it runs on the event loop, so it needs no lock."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor
from typing import Any

from django.db import close_old_connections

from controlplane.api.base import as_status_error
from controlplane.api.watch.events import Interest, error_line
from controlplane.api.watch.pacing import Pacer
from controlplane.auth.permissions import Permit, revoked_among
from resources.machinery.errors import Expired
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS
from resources.storage.rows import Change, ChangeType
from resources.storage.store import Store

MOST_BUFFERED_BYTES = 16 * 1024 * 1024
_EAGER_BYTES = 256 * 1024  # There is no gain in gathering more.
_POLL_SECONDS = 2  # between checks of the permits that rest on a host project's users
_DEFINITIONS = CUSTOM_RESOURCE_DEFINITIONS.group_resource

# Runs code that reads the database, on the event loop or in the given pool.
RunReading = Callable[..., Awaitable[Any]]
# A resource, and a namespace or an object's path if the watch is confined to one.
Topic = tuple[str, str | None, str | None]

logger = logging.getLogger(__name__)


class Watcher:
    """What waits to be sent on one watch: lines, or changes if its interest blocks."""

    def __init__(self, interest: Interest, after: int, permit: Permit) -> None:
        self.permit = permit
        self.interest = interest
        self.after = after  # changes up to this revision are not wanted
        self.ended = False
        self.stirred = asyncio.Event()
        self._lines: list[bytes | Change] = []
        self._size = 0

    def push(self, line: bytes | Change) -> None:
        """It is sent once the watcher is stirred."""
        if self.ended:
            return
        if self._size > MOST_BUFFERED_BYTES:  # it has fallen behind; its client will resume from what it last saw
            self._lines.clear()
            self.end()
            return
        self._lines.append(line)
        self._size += len(line if isinstance(line, bytes) else line.row.body)
        if self._size > _EAGER_BYTES:
            self.stirred.set()

    def take(self) -> list[bytes | Change]:
        lines, self._lines, self._size = self._lines, [], 0
        self.stirred.clear()
        return lines

    def end(self, last_line: bytes = b"") -> None:
        if last_line:
            self.push(last_line)
        self.ended = True
        self.stirred.set()


class Hub:
    def __init__(self, store: Store, pool: Executor, run_reading: RunReading) -> None:
        self._store, self.pool, self.run_reading = store, pool, run_reading
        self.revision = 0  # every change up to this one has been pushed
        self._topics: dict[Topic, dict[Interest, set[Watcher]]] = {}
        self._pacer = Pacer()
        self._following: asyncio.Future[int] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._polling: asyncio.Task[None] | None = None
        self._closed = False
        self._permits: Counter[Permit] = Counter()
        self._bound_to: Counter[tuple[str, str]] = Counter()  # the objects that those permits' tokens end with
        store.follower.generation_listeners.append(self._check_permits)

    async def join(self, watcher: Watcher) -> int:
        """The watcher will be pushed every change after the revision returned."""
        if self._following is None or (self._following.done() and self._following.exception()):
            self._loop = asyncio.get_running_loop()
            self._following = self._loop.run_in_executor(self.pool, self._store.follower.subscribe, self._receive)
        started_at = await asyncio.shield(self._following)
        self.revision = max(self.revision, started_at)
        self._topics.setdefault(_topic(watcher.interest), {}).setdefault(watcher.interest, set()).add(watcher)
        self._permits[watcher.permit] += 1
        if bound_to := watcher.permit.bound_to:
            self._bound_to[bound_to] += 1
        if watcher.permit.needs_polling and (self._polling is None or self._polling.done()):
            self._polling = asyncio.create_task(self._poll_permits())
        if self._closed:
            watcher.end()
        return self.revision

    def leave(self, watcher: Watcher) -> None:
        topic = _topic(watcher.interest)
        audiences = self._topics.get(topic, {})
        if watcher not in audiences.get(watcher.interest, ()):
            return
        audiences[watcher.interest].remove(watcher)
        self._permits[watcher.permit] -= 1
        if bound_to := watcher.permit.bound_to:
            self._bound_to[bound_to] -= 1
            _drop_if_empty(self._bound_to, bound_to)
        for holder, key in ((self._permits, watcher.permit), (audiences, watcher.interest), (self._topics, topic)):
            _drop_if_empty(holder, key)

    def close(self) -> None:
        """End every watch, now and from now on. Any thread may call it."""
        self._closed = True
        if self._loop:
            self._loop.call_soon_threadsafe(self._end_all, b"")

    def _check_permits(self) -> None:
        """On the follower's thread, so a watch that has lost its grant ends before anything later can reach it."""
        if self._loop and (revoked := revoked_among(list(self._permits))):
            self._loop.call_soon_threadsafe(self._end_revoked, revoked)
        close_old_connections()  # Nothing else on this thread would replace a broken one.

    async def _poll_permits(self) -> None:
        while not self._closed:
            await asyncio.sleep(_POLL_SECONDS)
            if not (permits := [permit for permit in self._permits if permit.needs_polling]):
                return
            try:
                self._end_revoked(await asyncio.wrap_future(self.pool.submit(revoked_among, permits)))
            except Exception as error:
                logger.warning("Watches were ended because their users could not be checked: %s", error)
                self._end_revoked(set(permits))

    def _end_revoked(self, revoked: set[Permit]) -> None:
        for watcher in self._watchers():
            if watcher.permit in revoked:
                watcher.end()

    def _receive(self, changes: list[Change]) -> None:
        if self._bound_to and any(change.row[:2] in self._bound_to for change in changes):
            self._check_permits()
        if self._loop and not self._closed:
            self._loop.call_soon_threadsafe(self._dispatch, changes, self._store.follower.revision)

    def _dispatch(self, changes: list[Change], revision: int) -> None:
        # It moves past a gap too, so that a later watch reads from the log what was never pushed.
        self.revision = revision
        if not changes:
            self._end_all(error_line(Expired("too old resource version: the server fell behind its own log")))
        pushed: dict[Topic, set[asyncio.Event]] = {}
        for change in changes if self._topics else ():
            resource, path = change.row[:2]
            for topic in ((resource, None, None), (resource, change.key.namespace, None), (resource, None, path)):
                for interest, watchers in self._topics.get(topic, {}).items():
                    if _push(interest, watchers, change):
                        pushed.setdefault(topic, set()).update([watcher.stirred for watcher in watchers])
            if resource == _DEFINITIONS:
                self._end_outdated(change)
        for each in pushed.items():
            self._pacer.stir(*each)

    def _end_outdated(self, change: Change) -> None:
        """A watch shows objects as its definition had them, so it ends there. Its client resumes under the new one."""
        for (resource, *_), audiences in self._topics.items():
            if resource == change.row.path and _redefines(change):
                for interest, watchers in audiences.items():
                    definition = interest.selection.resource.definition
                    for watcher in watchers if definition and definition.revision < change.revision else ():
                        watcher.end()

    def _watchers(self) -> Iterator[Watcher]:
        return (watcher for audiences in self._topics.values() for group in audiences.values() for watcher in group)

    def _end_all(self, last_line: bytes) -> None:
        for watcher in self._watchers():
            watcher.end(last_line)


def _drop_if_empty(holder: dict[Any, Any], key: object) -> None:
    if not holder[key]:
        del holder[key]


def _redefines(change: Change) -> bool:
    old, new = change.old, change.object
    return change.type is not ChangeType.MODIFIED or old is None or old["spec"] != new["spec"]


def _topic(interest: Interest) -> Topic:
    selection = interest.selection
    if selection.key:
        return selection.resource.storage_name, None, str(selection.key)
    return selection.resource.storage_name, selection.namespace, None


def _push(interest: Interest, watchers: set[Watcher], change: Change) -> bool:
    """Whether they see the change."""
    try:
        line = change if interest.blocks else interest.change_line(change)
    except Exception as error:  # a watch that cannot show a change must not go on without it
        failure = error_line(as_status_error(error))
        for watcher in watchers:
            watcher.end(failure)
        return False
    revision = change.revision
    for watcher in watchers if line else ():
        if revision > watcher.after:
            watcher.push(line)
    return bool(line)

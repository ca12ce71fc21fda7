"""Sends long replies at the pace of their readers, and closes the connection of a client that has stopped reading."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from controlplane.api.watch.hub import Watcher
from controlplane.audit.events import Scope
from controlplane.server.connections import Ends, disconnect

Send = Callable[[dict[str, Any]], Awaitable[None]]

PIECE_BYTES = 512 * 1024
LONG_REPLY_BYTES = 32 * 1024  # A shorter one is sent without waiting for its reader.
PATIENCE_SECONDS = 60  # how long a client may take to read one piece
SHORT_PATIENCE_SECONDS = 3  # for a watch that has ended, and for every reply while MOST_UNREAD_BYTES is exceeded
MOST_UNREAD_BYTES = 256 * 1024 * 1024
_QUEUED_BYTES = 4 * PIECE_BYTES  # about what granian takes for one reply before it makes the sender wait


class Unread(Exception):
    """The client stopped reading, so its connection has been closed."""


class Stream:
    """One reply, which is written in pieces."""

    def __init__(self, streams: "Streams", scope: Scope, send: Send, watcher: Watcher | None = None) -> None:
        self._streams, self._scope, self._send, self._watcher = streams, scope, send, watcher
        self._task, self._abandoned = asyncio.current_task(), False
        self._since = 0.0
        self.held_bytes = 0

    async def write(self, content: bytes) -> None:
        self.held_bytes, writing = len(content), self._streams.writing
        writing.add(self)
        if self._streams.checker is None:
            self._streams.start_checking()
        try:
            for start in range(0, len(content), PIECE_BYTES):
                self._since, piece = time.monotonic(), content[start : start + PIECE_BYTES]
                await self._send({"type": "http.response.body", "body": piece, "more_body": True})
        except asyncio.CancelledError:
            if not self._abandoned:
                raise
        finally:
            writing.discard(self)
        if self._abandoned:
            raise Unread

    @property
    def ends(self) -> Ends:
        return _ends(self._scope)

    def is_stalled(self, is_memory_short: bool) -> bool:
        hurried = is_memory_short or (self._watcher is not None and self._watcher.ended)
        return time.monotonic() - self._since > (SHORT_PATIENCE_SECONDS if hurried else PATIENCE_SECONDS)

    def abandon(self) -> None:
        self._abandoned = True
        if self._task and self in self._streams.writing:
            self._task.cancel()


class Streams:
    """One task checks all the streams that are writing, since a timer for each event of a watch would cost too much."""

    def __init__(self) -> None:
        self.writing: set[Stream] = set()
        self.checker: asyncio.Task[None] | None = None

    def start_checking(self) -> None:
        self.checker = asyncio.create_task(self._close_stalled())

    async def _close_stalled(self) -> None:
        try:
            while self.writing:
                await asyncio.sleep(0.5)
                is_memory_short = sum(each.held_bytes + _QUEUED_BYTES for each in self.writing) > MOST_UNREAD_BYTES
                if stalled := [each for each in self.writing if each.is_stalled(is_memory_short)]:
                    await asyncio.to_thread(disconnect, {each.ends for each in stalled})
                    for each in stalled:
                        each.abandon()
        finally:
            self.checker = None


class LongReplies:
    """The connections that may still hold a long reply: the HTTP server queues megabytes, and confirms nothing."""

    def __init__(self) -> None:
        self._until: OrderedDict[Ends, float] = OrderedDict()
        self._frozen_at = math.inf

    def note(self, scope: Scope) -> None:
        now, ends = time.monotonic(), _ends(scope)
        # An HTTP/1.1 connection closes after its reply. An idle HTTP/2 one may stay open, and delay a stop in vain.
        self._until[ends] = now + (SHORT_PATIENCE_SECONDS if scope["http_version"] == "2" else PATIENCE_SECONDS)
        self._until.move_to_end(ends)
        while next(iter(self._until.values())) < min(now, self._frozen_at):
            self._until.popitem(last=False)

    def freeze(self) -> None:
        """At shutdown: stop forgetting connections, so that each is waited for until it closes."""
        self._frozen_at = min(self._frozen_at, time.monotonic())

    def connections(self) -> set[Ends]:
        return {ends for ends, until in self._until.items() if until >= self._frozen_at}


def _ends(scope: Scope) -> Ends:
    client, server = scope["client"], scope["server"]
    return client[0], int(client[1]), int(server[1])

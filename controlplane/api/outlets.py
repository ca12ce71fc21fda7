"""Sends long replies at the pace of their readers, and closes the connection of one who has stopped reading."""

import asyncio
import os
import socket
import stat
import struct
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from controlplane.api.watch.hub import Watcher
from controlplane.audit.events import Scope

Send = Callable[[dict[str, Any]], Awaitable[None]]
Ends = tuple[str, int, int]  # of a connection: the client's address and port, and the server's port

PIECE_BYTES = 512 * 1024
PATIENCE_SECONDS = 60
SHORT_PATIENCE_SECONDS = 3  # for a watch that is over, and for everybody while too much is unread
MOST_UNREAD_BYTES = 256 * 1024 * 1024
_QUEUED_BYTES = 4 * PIECE_BYTES  # about what granian takes for one reply before it makes the sender wait
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # or the kernel would go on holding what was never read


class Unread(Exception):
    """The connection has been closed."""


class Outlet:
    def __init__(self, outlets: "Outlets", scope: Scope, send: Send, watcher: Watcher | None = None) -> None:
        self._outlets, self._scope, self._send, self._watcher = outlets, scope, send, watcher
        self._task, self._abandoned = asyncio.current_task(), False
        self._since = 0.0
        self.held_bytes = 0

    async def write(self, content: bytes) -> None:
        self.held_bytes, writing = len(content), self._outlets.writing
        writing.add(self)
        if self._outlets.patrol is None:
            self._outlets.start_patrol()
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
        client, server = self._scope["client"], self._scope["server"]
        return client[0], int(client[1]), int(server[1])

    def is_stalled(self, pressed: bool) -> bool:
        hurried = pressed or (self._watcher is not None and self._watcher.ended)
        return time.monotonic() - self._since > (SHORT_PATIENCE_SECONDS if hurried else PATIENCE_SECONDS)

    def abandon(self) -> None:
        self._abandoned = True
        if self._task and self in self._outlets.writing:
            self._task.cancel()


class Outlets:
    """One patrol looks at all that are writing, since a timer for each event of a watch would cost too much."""

    def __init__(self) -> None:
        self.writing: set[Outlet] = set()
        self.patrol: asyncio.Task[None] | None = None

    def start_patrol(self) -> None:
        self.patrol = asyncio.create_task(self._patrol())

    async def _patrol(self) -> None:
        try:
            while self.writing:
                await asyncio.sleep(0.5)
                pressed = sum(each.held_bytes + _QUEUED_BYTES for each in self.writing) > MOST_UNREAD_BYTES
                if stalled := [each for each in self.writing if each.is_stalled(pressed)]:
                    await asyncio.to_thread(_disconnect, {each.ends for each in stalled})
                    for each in stalled:
                        each.abandon()
        finally:
            self.patrol = None


def _disconnect(connections: set[Ends]) -> None:
    """Granian has no call for it, so find the sockets among this process's files. It closes them on the error."""
    for name in os.listdir("/dev/fd"):
        with suppress(OSError):
            if not stat.S_ISSOCK(os.fstat(int(name)).st_mode):
                continue
            # A copy, because granian may close the original and use its number again.
            with socket.socket(fileno=os.dup(int(name))) as found:
                if found.family is socket.AF_UNIX:
                    continue
                peer, own = found.getpeername()[:2], found.getsockname()[:2]
                if (*peer, own[1]) in connections:
                    found.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
                    found.shutdown(socket.SHUT_RDWR)

"""Granian has no calls about single connections, so these find the sockets among the process's open files."""

import os
import socket
import stat
import struct
from collections.abc import Container, Iterator
from contextlib import suppress

Ends = tuple[str, int, int]  # of a connection: the client's address and port, and the server's port

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # or the kernel would go on holding what was never read


def among(connections: Container[Ends]) -> Iterator[socket.socket]:
    """Those that are still open."""
    for name in os.listdir("/dev/fd"):
        with suppress(OSError):
            if not stat.S_ISSOCK(os.fstat(int(name)).st_mode):
                continue
            # A copy, because granian may close the original and use its number again.
            with socket.socket(fileno=os.dup(int(name))) as found:
                if found.family is socket.AF_UNIX:
                    continue
                if (*found.getpeername()[:2], found.getsockname()[1]) in connections:
                    yield found


def disconnect(connections: Container[Ends]) -> None:
    """Granian closes them when it sees the error."""
    for found in among(connections):
        with suppress(OSError):
            found.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            found.shutdown(socket.SHUT_RDWR)

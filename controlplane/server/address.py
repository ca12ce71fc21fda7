"""Where the server listens, and the names under which clients reach it."""

import errno
import ipaddress
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

from django.core.exceptions import ImproperlyConfigured

BACKLOG = 4096
MAX_CONNECTIONS = 65536  # of one process. An HTTP/1.1 watch is one.
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Address:
    host: str  # As the user named it.
    ip: str
    port: int
    prefix: str = ""  # under which a project serves the API

    @property
    def _is_wildcard(self) -> bool:
        return ipaddress.ip_address(self.ip).is_unspecified

    @property
    def client_host(self) -> str:
        """What a client on this machine connects to."""
        if self._is_wildcard:
            return "::1" if ":" in self.ip else "127.0.0.1"
        return self.host

    @property
    def url(self) -> str:
        host = f"[{self.client_host}]" if ":" in self.client_host else self.client_host
        return f"https://{host}:{self.port}{quote(self.prefix)}"

    @property
    def names(self) -> list[str]:
        """What the certificate must cover."""
        own = [socket.gethostname()] if self._is_wildcard else [self.host, self.ip]
        return list(dict.fromkeys([*own, *_LOOPBACK]))


@contextmanager
def reserved(host: str, port: int) -> Iterator[Address]:
    """Hold the port until the workers are ready to take it.

    Each worker's socket has SO_REUSEPORT, so that the kernel spreads connections over them. That would just as
    well share a port with another server, in silence. This socket lacks the option, and so finds the port taken.
    """
    try:
        family, *_, target = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise ImproperlyConfigured(f"cannot find the host {host!r}; give --host an address of this machine") from None
    with socket.socket(family) as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            holder.bind(target)
            holder.listen()
        except OSError as error:
            flag = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
            raise ImproperlyConfigured(
                f"cannot listen on {host} port {port}: {error.strerror}; choose another with {flag}"
            ) from None
        yield Address(host, *holder.getsockname()[:2])


def listen(address: Address, count: int) -> list[socket.socket]:
    """A socket for each worker. Only Linux spreads connections over several, so elsewhere they share one."""
    if sys.platform == "linux":
        return [_listener(address) for _ in range(count)]
    with _listener(address) as shared:
        return [shared.dup() for _ in range(count)]


def _listener(address: Address) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in address.ip else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.bind((address.ip, address.port))
    listener.listen(BACKLOG)
    return listener

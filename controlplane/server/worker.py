"""One serving process: an HTTP server on a socket that it is given, and the order in which it starts and stops."""

import asyncio
import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

import uvloop

from controlplane.server import connections
from controlplane.server.application import Application
from controlplane.server.lifespan import Lifespan
from controlplane.server.tls import KeyPair

SHUT_DOWN = signal.SIGTERM  # The server is stopping.
RETIRE = signal.SIGUSR1  # Another worker has taken over, and the server stays ready.
SIGNALS = (SHUT_DOWN, RETIRE, signal.SIGINT)

HANDOVER_SECONDS = 2  # For connections that were just accepted to finish their handshake and send a request.
_FLUSH_SECONDS = 0.5  # For short replies to leave the server's buffers.
# How long a busy thread keeps the interpreter's lock from one that wants it. A get asks for it a dozen times or more.
_SWITCH_SECONDS = 0.001


logger = logging.getLogger(__name__)


class HttpServer(Protocol):
    """Serves from its creation."""

    closed: asyncio.Event  # Set once `close` has been called and no connection is left.

    def __init__(
        self,
        application: Any,
        listener: socket.socket,
        pair: KeyPair,
        loop: asyncio.AbstractEventLoop,
        *,
        websockets: bool,
        state: dict[str, Any],
    ) -> None: ...

    def stop_accepting(self) -> None:
        """Leave new connections to the other workers, and go on with those that are open."""

    def close(self) -> None:
        """Close the listener and the idle connections, and every other one after its replies."""


def run(
    server_class: type[HttpServer],
    application: Application,
    listener: socket.socket,
    pair: KeyPair,
    *,
    delay: float = 0,
    on_ready: Callable[[], None] = lambda: None,
    on_stop: Callable[[], None] = lambda: None,
) -> None:
    """Serve until a signal. A caller that forks blocks SIGNALS, so that none arrives before its handler."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    asyncio.set_event_loop(loop := uvloop.new_event_loop())
    loop.run_until_complete(_serve(server_class, application, listener, pair, delay, on_ready, on_stop))


async def _serve(
    server_class: type[HttpServer],
    application: Application,
    listener: socket.socket,
    pair: KeyPair,
    delay: float,
    on_ready: Callable[[], None],
    on_stop: Callable[[], None],
) -> None:
    loop = asyncio.get_running_loop()
    received: asyncio.Queue[int] = asyncio.Queue()
    loop.add_signal_handler(SHUT_DOWN, received.put_nowait, SHUT_DOWN)
    loop.add_signal_handler(RETIRE, received.put_nowait, RETIRE)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)

    state: dict[str, Any] = {}
    lifespan = Lifespan(application, {"type": "lifespan", "asgi": {"version": "3.0"}, "state": state})
    if (started := await lifespan.relay({"type": "lifespan.startup"}))["type"] != "lifespan.startup.complete":
        logger.error("%s", started.get("message") or "the application did not start")
        sys.exit(1)
    server = server_class(application, listener, pair, loop, websockets=not application.is_alone, state=state)
    on_ready()

    if await received.get() == SHUT_DOWN:
        on_stop()
        application.plane.shutting_down.set()
        await asyncio.sleep(delay)
        application.api.end_keep_alive()
    else:
        server.stop_accepting()
        application.api.end_keep_alive()
        with suppress(TimeoutError):
            await asyncio.wait_for(received.get(), HANDOVER_SECONDS)
    server.close()  # Before the watches end, so that their clients resume on another connection.
    if reason := (await lifespan.relay({"type": "lifespan.shutdown"})).get("message"):
        logger.error("%s", reason)
    await _flush(application, server)


async def _flush(application: Application, server: HttpServer) -> None:
    """Wait until the server has sent the replies that it was given.

    Its connections may never all close: an HTTP/2 client that is not reading does not answer the notice to go away.
    So after a quiet moment, only the connections that may still hold a part of a long reply are waited for.
    """
    api = application.api
    while not server.closed.is_set():
        finished = api.finished
        with suppress(TimeoutError):
            await asyncio.wait_for(server.closed.wait(), _FLUSH_SECONDS)
        is_busy = api.running or application.running_pages or api.finished > finished
        if not (is_busy or any(connections.among(api.long_replies.connections()))):
            return

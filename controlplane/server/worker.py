"""One worker process: granian's HTTP server on a socket that the main process holds, and the order in which it stops.

Granian's own supervisor and workers are not used. They read the certificate's files again at every start, give up
after two crashes, and stop the application only after every connection has closed, which a watch never does.
"""

import asyncio
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

from granian._futures import _future_watcher_wrapper, _new_cbscheduler
from granian._granian import ASGIWorker, SocketHolder, WorkerSignal
from granian._loops import loops
from granian.asgi import LifespanProtocol, _callback_wrapper
from granian.constants import HTTPModes, SSLProtocols
from granian.http import HTTP1Settings, HTTP2Settings

from controlplane.server import connections
from controlplane.server.address import BACKLOG
from controlplane.server.tls import KeyPair

if TYPE_CHECKING:  # A key pair is tried before Django is set up.
    from controlplane.server.application import Application

SHUT_DOWN = signal.SIGTERM  # The server is stopping.
RETIRE = signal.SIGUSR1  # Another worker has taken over, and the server stays ready.
SIGNALS = (SHUT_DOWN, RETIRE, signal.SIGINT)

MAX_CONNECTIONS = 65536  # An HTTP/1.1 watch is one.
_MAX_STREAMS = 10_000  # For each HTTP/2 connection.
HANDOVER_SECONDS = 2  # For connections that were just accepted to finish their handshake and send a request.
_FLUSH_SECONDS = 0.5  # For short replies to leave granian's buffers.
# How long a busy thread keeps the interpreter's lock from one that wants it. A get asks for it a dozen times or more.
_SWITCH_SECONDS = 0.001


class HttpServer:
    """Serves from its creation. Granian aborts the process if it cannot use the key pair."""

    def __init__(
        self,
        application: Any,
        listener: socket.socket,
        pair: KeyPair,
        loop: asyncio.AbstractEventLoop,
        *,
        websockets: bool = False,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.closed = asyncio.Event()  # Set once `close` has been called and no connection is left.
        self._descriptor = listener.detach()
        self._closing: Any = WorkerSignal()
        self._closing.add_cb(lambda: loop.call_soon_threadsafe(self.closed.set))
        backlog = (BACKLOG,) if sys.platform.startswith(("linux", "freebsd")) else ()
        certificate, key = _nameless_file(pair.certificate), _nameless_file(pair.key)
        self._granian: Any = ASGIWorker(  # type: ignore[call-arg]
            worker_id=1,
            sock=(None, SocketHolder(self._descriptor, False, *backlog)),  # type: ignore[call-arg]
            ipc=None,
            threads=1,
            blocking_threads=512,
            py_threads=1,
            py_threads_idle_timeout=30,
            backpressure=MAX_CONNECTIONS,
            http_mode=HTTPModes.auto,
            http1_opts=HTTP1Settings(),
            http2_opts=HTTP2Settings(max_concurrent_streams=_MAX_STREAMS),
            websockets_enabled=websockets,
            static_files=None,
            ssl_enabled=True,
            ssl_cert=f"/dev/fd/{certificate.fileno()}",
            ssl_key=f"/dev/fd/{key.fileno()}",
            ssl_key_password=None,
            ssl_protocol_min=SSLProtocols.tls12,
            ssl_ca=None,
            ssl_crl=[],
            ssl_client_verify=False,
            metrics=(None, None),
        )
        callback = _future_watcher_wrapper(_callback_wrapper(application, {}, state or {}))  # type: ignore[no-untyped-call]
        scheduler = _new_cbscheduler(loop, callback, impl_asyncio=True)  # type: ignore[no-untyped-call]
        self._granian.serve_mtr(scheduler, loop, self._closing)  # type: ignore[attr-defined]
        certificate.close()
        key.close()

    def stop_accepting(self) -> None:
        """Leave new connections to the other workers, and go on with those that are open.

        Granian has no call for this, and `close` drops handshakes that are under way. So its descriptor is pointed
        at a socket that it does not poll.
        """
        with socket.create_server(("127.0.0.1", 0)) as unused:
            unused.setblocking(False)
            os.dup2(unused.fileno(), self._descriptor, inheritable=False)

    def close(self) -> None:
        """Close the listener and the idle connections, and every other one after its replies."""
        self._closing.set()


def _nameless_file(content: bytes) -> IO[bytes]:
    """Granian takes only paths. This gives it the very bytes that were checked, and on Linux needs no disk."""
    file = open(os.memfd_create("tls"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


def run(
    application: "Application", listener: socket.socket, pair: KeyPair, delay: float, on_ready: Callable[[], None]
) -> None:
    """Serve until a signal. The caller has blocked SIGNALS, so that none arrives before its handler."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    threading.Thread(target=_exit_with_parent, name="parent-watch", daemon=True).start()
    loops.get("auto").run_until_complete(_serve(application, listener, pair, delay, on_ready))


async def _serve(
    application: "Application", listener: socket.socket, pair: KeyPair, delay: float, on_ready: Callable[[], None]
) -> None:
    loop = asyncio.get_running_loop()
    received: asyncio.Queue[int] = asyncio.Queue()
    loop.add_signal_handler(SHUT_DOWN, received.put_nowait, SHUT_DOWN)
    loop.add_signal_handler(RETIRE, received.put_nowait, RETIRE)
    loop.add_signal_handler(signal.SIGINT, lambda: None)  # Ctrl-C reaches the main process too, which decides.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)

    lifespan: Any = LifespanProtocol(application)  # type: ignore[no-untyped-call]
    await lifespan.startup()
    if lifespan.interrupt:
        sys.exit(1)
    server = HttpServer(application, listener, pair, loop, websockets=not application.is_alone, state=lifespan.state)
    on_ready()

    if await received.get() == SHUT_DOWN:
        application.plane.shutting_down.set()
        await asyncio.sleep(delay)
        application.api.end_keep_alive()
    else:
        server.stop_accepting()
        application.api.end_keep_alive()
        with suppress(TimeoutError):
            await asyncio.wait_for(received.get(), HANDOVER_SECONDS)
    server.close()  # Before the watches end, so that their clients resume on another connection.
    await lifespan.shutdown()
    await _flush(application, server)


async def _flush(application: "Application", server: HttpServer) -> None:
    """Wait until granian has sent the replies that it was given.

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


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

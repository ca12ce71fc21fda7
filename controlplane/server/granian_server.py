"""Granian's HTTP/2 and HTTP/1.1 server, on a socket that it is given.

Granian's own supervisor and workers are not used. They read the certificate's files again at every start, give up
after two crashes, and stop the application only after every connection has closed, which a watch never does.
"""

import asyncio
import os
import socket
import sys
import threading
from typing import Any

from granian._futures import _future_watcher_wrapper, _new_cbscheduler
from granian._granian import ASGIWorker, SocketHolder, WorkerSignal
from granian.asgi import _callback_wrapper
from granian.constants import HTTPModes, SSLProtocols
from granian.http import HTTP1Settings, HTTP2Settings

from controlplane.server.address import BACKLOG, MAX_CONNECTIONS
from controlplane.server.tls import KeyPair, nameless_file

_MAX_STREAMS = 10_000  # For each HTTP/2 connection.


class GranianServer:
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
        self._closing.add_cb(lambda: self._on_closed(loop))
        backlog = (BACKLOG,) if sys.platform.startswith(("linux", "freebsd")) else ()
        certificate, key = nameless_file(pair.certificate), nameless_file(pair.key)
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

    def _on_closed(self, loop: asyncio.AbstractEventLoop) -> None:
        """It runs on a thread of granian's, and never returns.

        That thread would go on to join granian's others while it holds the interpreter's lock. If one of them is
        waiting for that lock, as it may be after a connection was reset, the whole process freezes.
        """
        loop.call_soon_threadsafe(self.closed.set)
        threading.Event().wait()

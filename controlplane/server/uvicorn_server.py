"""Uvicorn's HTTP/1.1 server, on a socket that it is given. It tells the application of a client's certificate."""

import asyncio
import logging
import os
import socket
import ssl
import time
from contextlib import suppress
from email.utils import formatdate
from functools import lru_cache, partial
from typing import Any

from uvicorn import Config
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from controlplane.auth.client_certificate import SCOPE_KEY, ClientCertificate
from controlplane.server.address import BACKLOG
from controlplane.server.tls import KeyPair, nameless_file

_IDLE_SECONDS = 600  # Clients give a connection up sooner (Go's after 90 s), so no request meets a closing one.
_HEAD_BYTES, _HEAD_SECONDS = 1 << 20, 30  # for a request's line and headers, which uvicorn does not limit


logger = logging.getLogger(__name__)


class _Session(ssl.SSLObject):
    def do_handshake(self) -> None:
        """The client sees only a closed connection, so the log must give the cause."""
        try:
            super().do_handshake()
        except ssl.SSLCertVerificationError as error:
            _note_refusal(error.verify_message, int(time.monotonic() // 60))
            raise


@lru_cache(32)  # Clients retry, so each cause is logged once a minute.
def _note_refusal(cause: str, minute: int) -> None:
    logger.warning("A client's certificate was refused: %s", cause)


def context_for(pair: KeyPair) -> ssl.SSLContext:
    """Raises ssl.SSLError for a pair that cannot be used."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with nameless_file(pair.certificate) as certificate, nameless_file(pair.key) as key:
        context.load_cert_chain(f"/dev/fd/{certificate.fileno()}", f"/dev/fd/{key.fileno()}", password=b"")
    if pair.client_authority:
        context.sslobject_class = _Session
        context.load_verify_locations(cadata=pair.client_authority.decode())
        context.verify_mode = ssl.CERT_OPTIONAL  # A caller may have a token, or be a probe.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Kubernetes, an intermediate can be the anchor.
    return context


async def _serve(application: Any, flow: FlowControl, scope: Any, receive: Any, send: Any) -> None:
    async def send_end_at_once(message: Any) -> None:
        """Uvicorn waits for the reader even before a reply's empty end, and no timer watches over that wait."""
        is_end = message["type"] == "http.response.body" and not (message.get("body") or message.get("more_body"))
        if not (is_end and flow.write_paused):
            await send(message)
            return
        flow.resume_writing()
        await send(message)
        flow.pause_writing()

    await application(scope, receive, send_end_at_once)


class _Connection(HttpToolsProtocol):
    _certificate: ClientCertificate | None = None
    _head_timer: asyncio.TimerHandle | None = None  # runs while a request's head is awaited
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._certificate = ClientCertificate.of_peer(transport.get_extra_info("ssl_object"))
        self.app = partial(_serve, self.app, self.flow)
        self._await_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_head()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_timer:
            self._head_bytes += len(data)
            if self._head_bytes > _HEAD_BYTES:
                self.send_400_response(f"A request's line and headers may have {_HEAD_BYTES} bytes.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.scope[SCOPE_KEY] = self._certificate  # type: ignore[literal-required]
        self._await_head()

    def on_headers_complete(self) -> None:
        self._end_head()
        super().on_headers_complete()

    def wind_down(self) -> None:
        """Close once the reply is sent. Call it until the connection is lost.

        TLS would wait 30 s for the client to confirm the close, which one that is not reading never does. Shutting
        the socket's reading side ends that wait, and what is already written is still delivered.
        """
        if not self.transport.is_closing():
            self.shutdown()
        elif not self.transport.get_write_buffer_size() and (held := self.transport.get_extra_info("socket")):
            with suppress(OSError), socket.socket(fileno=os.dup(held.fileno())) as copy:
                copy.shutdown(socket.SHUT_RD)

    def _await_head(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(_HEAD_SECONDS, self.transport.close)

    def _end_head(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
        self._head_timer, self._head_bytes = None, 0


class _State(ServerState):
    @property
    def default_headers(self) -> list[tuple[bytes, bytes]]:
        """Uvicorn's own loop would wake ten times a second to keep the date."""
        return _date_header(int(time.time()))

    @default_headers.setter
    def default_headers(self, _: object) -> None:
        pass


@lru_cache(1)
def _date_header(second: int) -> list[tuple[bytes, bytes]]:
    return [(b"date", formatdate(second, usegmt=True).encode())]


class UvicornServer:
    def __init__(
        self,
        application: Any,
        listener: socket.socket,
        pair: KeyPair,
        loop: asyncio.AbstractEventLoop,
        *,
        websockets: bool,
        state: dict[str, Any],
    ) -> None:
        self.closed, self._state = asyncio.Event(), _State()
        config = Config(
            application,
            interface="asgi3",
            http=_Connection,
            ws="auto" if websockets else "none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,  # --trusted-proxies decides whose headers count.
            timeout_keep_alive=_IDLE_SECONDS,
        )
        config.load()
        connect = partial(_Connection, config, self._state, state, loop)
        self._listening = loop.create_task(
            loop.create_server(connect, sock=listener, ssl=context_for(pair), backlog=BACKLOG)
        )

    def stop_accepting(self) -> None:
        self._listening.add_done_callback(lambda listening: listening.result().close())

    def close(self) -> None:
        self.stop_accepting()
        self._closing = asyncio.create_task(self._close_connections())

    async def _close_connections(self) -> None:
        while self._state.connections:
            for connection in list(self._state.connections):
                if isinstance(connection, _Connection):
                    connection.wind_down()
                elif not connection.transport.is_closing():  # a project's WebSocket
                    connection.shutdown()
            await asyncio.sleep(0.01)
        self.closed.set()

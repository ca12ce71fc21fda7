"""A real webhook: an HTTPS server on loopback, with an authority of its own."""

import base64
import json
import ssl
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from controlplane.server import certificates
from controlplane.server.tls import TlsFiles


@dataclass(frozen=True)
class Raw:
    """A reply as it goes on the wire. Each piece is sent as soon as it is made."""

    pieces: Iterable[bytes] = ()
    code: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Received:
    path: str
    review: Any
    client_port: int


class WebhookServer(ThreadingHTTPServer):
    """`answer` gets each review and returns JSON or a `Raw`. A test may replace it at any time."""

    request_queue_size = 128

    def __init__(self, folder: Path, answer: Callable[[Any], Any], names: Iterable[str] = ("127.0.0.1",)) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.received: list[Received] = []
        self.closed = threading.Event()  # An answer that hangs waits for this.
        self.address = f"127.0.0.1:{self.server_port}"
        files = TlsFiles(folder)
        certificates.issue(files, list(names))
        self.ca_bundle = base64.b64encode(files.authority.read_bytes()).decode()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(files.certificate, files.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def client_config(self) -> dict[str, str]:
        return {"url": f"https://{self.address}/hook", "caBundle": self.ca_bundle}

    def close(self) -> None:
        """Go down. Connections that are still open get no more answers."""
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: WebhookServer

    def handle(self) -> None:
        with suppress(OSError):  # The caller refused the certificate, or gave up.
            super().handle()

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.closed.is_set():
            self.close_connection = True
            return
        self.server.received.append(Received(self.path, review, self.client_address[1]))
        answer = self.server.answer(json.loads(json.dumps(review)))
        reply = answer if isinstance(answer, Raw) else Raw([json.dumps(answer).encode()])
        self.send_response(reply.code)
        for name, value in {
            "Content-Type": "application/json",
            "Transfer-Encoding": "chunked",
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in reply.pieces:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the tests' output clean."""

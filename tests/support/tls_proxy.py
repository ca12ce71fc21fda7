"""A reverse proxy that ends TLS, and passes HTTP/1.1 on."""

import re
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from controlplane.server.tls import TlsFiles


@contextmanager
def tls_proxy(
    files: TlsFiles, upstream: str | int, root: str = "", upstream_tls: ssl.SSLContext | None = None
) -> Iterator[str]:
    """Its URL. `upstream` is a local port or the path of a Unix socket, and `root` is taken out of each path.

    With `upstream_tls` it speaks TLS to the port too, puts that in Host, and adds its peer to X-Forwarded-For.
    """
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files.certificate, files.key)
    request_line = re.compile(rb"\A([A-Z]+ )" + re.escape(root.encode()))
    family, address = (
        (socket.AF_UNIX, upstream) if isinstance(upstream, str) else (socket.AF_INET, ("127.0.0.1", upstream))
    )

    def rewritten(piece: bytes, peer: str) -> bytes:
        if upstream_tls and request_line.match(piece):
            piece = re.sub(rb"\r\nHost: [^\r]*", b"\r\nHost: 127.0.0.1:%d" % int(upstream), piece, count=1)
            piece = piece.replace(b"\r\n\r\n", b"\r\nX-Forwarded-For: %b\r\n\r\n" % peer.encode(), 1)
        return request_line.sub(rb"\1", piece)

    def upstream_socket() -> socket.socket:
        plain = socket.socket(family)
        return upstream_tls.wrap_socket(plain, server_hostname="127.0.0.1") if upstream_tls else plain

    def relay(accepted: socket.socket, peer: tuple[str, int], _: object) -> None:
        with suppress(OSError), tls.wrap_socket(accepted, server_side=True) as client, upstream_socket() as server:
            server.connect(address)
            while True:
                source = select.select([client, server], [], [])[0][0]
                source.setblocking(False)
                try:
                    piece = source.recv(1 << 16)  # This is more than a TLS record, so none is left half read.
                except ssl.SSLWantReadError:  # A session ticket wakes `select`, and holds no data.
                    continue
                finally:
                    source.setblocking(True)
                if not piece:
                    return
                if source is client:
                    server.sendall(rewritten(piece, peer[0]))
                else:
                    client.sendall(piece)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_address[1]}{root}"
        finally:
            proxy.shutdown()

"""A reverse proxy that ends TLS, and passes plain HTTP on."""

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
def tls_proxy(files: TlsFiles, upstream: str | int, root: str = "") -> Iterator[str]:
    """Its URL. `upstream` is a local port or the path of a Unix socket, and `root` is taken out of each path."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files.certificate, files.key)
    request_line = re.compile(rb"\A([A-Z]+ )" + re.escape(root.encode()))
    family, address = (
        (socket.AF_UNIX, upstream) if isinstance(upstream, str) else (socket.AF_INET, ("127.0.0.1", upstream))
    )

    def relay(accepted: socket.socket, *_: object) -> None:
        with suppress(OSError), tls.wrap_socket(accepted, server_side=True) as client, socket.socket(family) as server:
            server.connect(address)
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (piece := source.recv(1 << 16)):  # This is more than a TLS record, so none is left half read.
                    return
                if source is client:
                    server.sendall(request_line.sub(rb"\1", piece))
                else:
                    client.sendall(piece)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_address[1]}{root}"
        finally:
            proxy.shutdown()

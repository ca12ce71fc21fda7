"""Stands in for etcd. It passes the health check, and tells the API server in which folder to keep the objects.

It runs as a script, with the standard library alone, so that it takes a few megabytes.
"""

import json
import os
import socket
import sys
from argparse import ArgumentParser
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

STORE_PATH = "/controlplane/store"
_PATIENCE_SECONDS = 2


def main() -> None:
    parser = ArgumentParser(
        prog="etcd", description="controlplane's stand-in for etcd. It ignores other flags.", allow_abbrev=False
    )
    parser.add_argument("--data-dir", default="default.etcd", help="where the API server keeps its objects")
    parser.add_argument("--listen-client-urls", default="http://127.0.0.1:2379", help="the first is served")
    parser.add_argument("--unsafe-no-fsync", nargs="?", const="true", help="commit without waiting for the disk")
    flags, _ = parser.parse_known_args()
    folder = os.path.abspath(flags.data_dir)
    if os.path.isdir(os.path.join(folder, "member")):
        sys.exit(f"error: --data-dir {folder} holds the data of a real etcd, which controlplane cannot read")
    try:
        url = urlsplit(flags.listen_client_urls.split(",")[0])
        if url.scheme != "http" or not url.hostname or not url.port:
            raise ValueError("it must be like http://127.0.0.1:2379")
        family, *_, address = socket.getaddrinfo(url.hostname, url.port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot serve --listen-client-urls {flags.listen_client_urls}: {error}")
    replies = {"/health": {"health": "true"}, STORE_PATH: {"folder": folder, "syncs": flags.unsafe_no_fsync != "true"}}
    while True:
        with suppress(OSError), listener.accept()[0] as connection:
            _answer(connection, replies)


def _answer(connection: socket.socket, replies: Mapping[str, object]) -> None:
    connection.settimeout(_PATIENCE_SECONDS)
    target = connection.recv(65536).decode("latin-1").partition(" ")[2].partition(" ")[0]
    reply = replies.get(target.partition("?")[0])
    body = json.dumps(reply or {"error": "this stand-in for etcd holds no data"})
    head = f"HTTP/1.1 {'200 OK' if reply else '404 Not Found'}\r\nContent-Type: application/json\r\nConnection: close"
    connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()

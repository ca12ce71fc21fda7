"""Tries a key pair on a real server in a process of its own, since granian aborts on one that it cannot use."""

import asyncio
import faulthandler
import multiprocessing
import os
import re
import resource
import signal
import socket
import ssl
import sys

from controlplane.server.granian_server import GranianServer
from controlplane.server.tls import KeyPair, UntrustedPair, UnusablePair

_PATIENCE_SECONDS = 10
_UNTRUSTED = 3  # an exit code
# Only words are taken from granian's report, because it may go on to quote a line of the key's file.
_CAUSES = (r'"([a-z][A-Za-z ,]+)', r"value: ([A-Za-z()]+)", r"^handshake: (.+)")


def check(pair: KeyPair, authority: bytes | None) -> None:
    """Raises UnusablePair or UntrustedPair, unless a client can connect."""
    reading, writing = os.pipe()
    with open(reading, errors="replace") as report:
        trial = multiprocessing.get_context("fork").Process(target=_serve_once, args=(pair, authority, writing))
        try:
            trial.start()
        finally:
            os.close(writing)
        said = report.read()
    trial.join()
    if trial.exitcode == _UNTRUSTED:
        raise UntrustedPair(said)
    if trial.exitcode:
        causes = (found[1] for pattern in _CAUSES if (found := re.search(pattern, said, re.MULTILINE)))
        raise UnusablePair(next(causes, "no usable key was found"))


def _serve_once(pair: KeyPair, authority: bytes | None, report: int) -> None:
    def fail(cause: str, code: int) -> None:
        os.write(report, cause.encode())
        sys.exit(code)

    os.dup2(report, 2)
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the key.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_PATIENCE_SECONDS)
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.check_hostname = False
    client.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN  # Go's clients take any certificate as an anchor.
    if authority is None:
        client.verify_mode = ssl.CERT_NONE
    else:
        try:
            client.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            fail("it holds no certificate in PEM", _UNTRUSTED)
    listener = socket.create_server(("127.0.0.1", 0))
    connection = socket.create_connection(listener.getsockname())
    GranianServer(lambda *_: None, listener, pair, asyncio.new_event_loop())  # Its loop never runs: it answers nobody.
    try:
        client.wrap_socket(connection).close()
    except ssl.SSLCertVerificationError as error:
        fail(error.verify_message, _UNTRUSTED)
    except OSError as error:
        fail(f"handshake: {error}", 1)

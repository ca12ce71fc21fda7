"""The certificate that the server shows: added names, renewal, and the user's own."""

import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from django.core.exceptions import ImproperlyConfigured

from controlplane.server import certificates
from controlplane.server.tls import Provided, TlsFiles
from tests.support.server import MANAGE, environment
from tests.support.slow_write import held_write
from tests.support.waiting import eventually


def shown(server, name):
    """The serial number of the certificate, if a client that asks for this name can connect and trusts it."""
    with (
        suppress(OSError),
        socket.create_connection(("127.0.0.1", server.port), timeout=5) as plain,
        server.api.tls.wrap_socket(plain, server_hostname=name) as secured,
    ):
        return secured.getpeercert()["serialNumber"]
    return None


def own_flags(files):
    return [f"--tls-cert-file={files.certificate}", f"--tls-private-key-file={files.key}"]


def write_self_signed(files, key):
    name, now = x509.Name.from_rfc4514_string("CN=own.test"), datetime.now(UTC)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    digest = hashes.SHA256() if isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey) else None
    pem = serialization.Encoding.PEM
    files.key.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    files.certificate.write_bytes(draft.sign(key, digest).public_bytes(pem))


def check(files):
    with Provided(files.certificate, files.key, None).prepared_meanwhile():
        return True


@pytest.fixture
def own(tmp_path):
    files = TlsFiles(tmp_path / "own")
    certificates.issue(files, ["own.test", "127.0.0.1"])
    return files


@pytest.mark.slow
def test_the_issued_certificate_has_the_added_names_and_is_renewed(start_server):
    server = start_server("--tls-san", "api.test", env={"CONTROLPLANE_CERTIFICATE_SECONDS": "6"})
    first = eventually(lambda: shown(server, "api.test"))
    assert shown(server, "other.test") is None
    eventually(lambda: shown(server, "api.test") not in (None, first))


@pytest.mark.slow
def test_a_replaced_certificate_is_served_with_no_request_cut_or_refused(start_server, own, tmp_path):
    server = start_server(*own_flags(own), f"--tls-ca-file={own.authority}", "--workers", "2")
    assert shown(server, "own.test")
    old_workers, greeting = set(server.workers()), server.output

    def probe_until_replaced(reconnect):
        with closing(server.api.connect()) as connection:
            while old_workers:
                connection.request("GET", "/readyz/shutdown")
                assert connection.getresponse().read() == b"ok"
                if reconnect:
                    connection.close()

    with ThreadPoolExecutor() as pool, held_write(server, tmp_path) as finish_write:
        probes = [pool.submit(probe_until_replaced, reconnect) for reconnect in (True, True, False)]
        try:
            with server.api.stream("/api/v1/namespaces/default/secrets?watch=true") as watch:
                certificates.issue(own, ["new.test", "127.0.0.1"])
                assert watch.read() == b""
            assert finish_write() == 201
            eventually(lambda: old_workers.isdisjoint(server.workers()), pause=0.2)
        finally:
            old_workers.clear()

    assert [probe.exception() for probe in probes] == [None] * 3
    assert shown(server, "new.test")
    assert len(server.workers()) == 2
    assert "ERROR" not in server.output.removeprefix(greeting)


@pytest.mark.slow
def test_the_old_certificate_outlasts_an_unusable_one_even_in_a_new_worker(start_server, own):
    server = start_server(*own_flags(own), f"--tls-ca-file={own.authority}")
    old = shown(server, "own.test")

    write_self_signed(own, ec.generate_private_key(ec.SECP521R1()))

    eventually(lambda: "the old one is still served" in server.output and "failed to parse" in server.output)
    for worker in server.workers():
        with suppress(ProcessLookupError):  # The process that tries the pair is a child too.
            os.kill(worker, signal.SIGKILL)
    assert eventually(lambda: shown(server, "own.test")) == old


@pytest.mark.parametrize(
    "make_key",
    [
        pytest.param(lambda: ec.generate_private_key(ec.SECP384R1()), id="P-384"),
        pytest.param(lambda: rsa.generate_private_key(65537, 2048), id="RSA-2048"),
        pytest.param(ed25519.Ed25519PrivateKey.generate, id="Ed25519"),
    ],
)
def test_the_documented_types_of_key_are_accepted(own, make_key):
    write_self_signed(own, make_key())

    assert check(own)


@pytest.mark.parametrize(
    "make_key",
    [
        pytest.param(lambda: ec.generate_private_key(ec.SECP521R1()), id="P-521"),
        pytest.param(lambda: ec.generate_private_key(ec.SECP256K1()), id="secp256k1"),
        pytest.param(lambda: rsa.generate_private_key(3, 2048), id="RSA-exponent-3"),
        pytest.param(ed448.Ed448PrivateKey.generate, id="Ed448"),
    ],
)
def test_a_key_that_only_openssl_can_use_is_refused(own, make_key):
    write_self_signed(own, make_key())

    with pytest.raises(ImproperlyConfigured, match="failed to parse private key"):
        check(own)


def test_the_refusal_of_a_damaged_key_does_not_quote_it(own):
    own.key.write_text(own.key.read_text().replace("\n", " "))

    with pytest.raises(ImproperlyConfigured, match=r"Ed25519: [A-Za-z ()]{1,40}$"):
        check(own)


@pytest.mark.parametrize(
    ("flag", "says"),
    [
        ("--tls-private-key-file={other.key}", "must be a certificate and its key"),
        ("--tls-cert-file={p521.certificate} --tls-private-key-file={p521.key}", "(P-256 or P-384)"),
        ("--tls-ca-file={other.authority}", "does not vouch for"),
        ("--tls-san=no such name", "must be a host name or an IP address"),
    ],
)
def test_a_certificate_of_no_use_gets_one_line(own, tmp_path, flag, says):
    other = TlsFiles(tmp_path / "other")
    certificates.issue(other, ["other.test"])
    p521 = TlsFiles(tmp_path)
    write_self_signed(p521, ec.generate_private_key(ec.SECP521R1()))
    flags = re.split(" (?=--)", flag.format(other=other, p521=p521))
    command = [*MANAGE, "serve", "--port=0", f"--data-dir={tmp_path}", *own_flags(own), *flags]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    [line] = result.stderr.splitlines()
    assert says in line

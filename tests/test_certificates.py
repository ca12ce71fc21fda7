"""The certificate that the server shows: added names, renewal, and the user's own."""

import socket
import subprocess
from contextlib import suppress

import pytest

from controlplane.server import certificates
from controlplane.server.tls import TlsFiles
from tests.support.server import MANAGE, environment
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


@pytest.fixture
def own(tmp_path):
    files = TlsFiles(tmp_path / "own")
    certificates.issue(files, ["own.test", "127.0.0.1"])
    return files


def test_the_issued_certificate_has_the_added_names_and_is_renewed(start_server):
    server = start_server("--tls-san", "api.test", env={"CONTROLPLANE_CERTIFICATE_SECONDS": "6"})
    first = eventually(lambda: shown(server, "api.test"))
    assert shown(server, "other.test") is None
    eventually(lambda: shown(server, "api.test") not in (None, first))


def test_the_users_own_certificate_is_served_and_read_again_when_it_changes(start_server, own):
    server = start_server(*own_flags(own), f"--tls-ca-file={own.authority}")
    assert server.api.get("/api").code == 200
    assert shown(server, "own.test")
    fresh = TlsFiles(own.folder.parent, own.folder)
    certificates.issue(fresh, ["new.test"])
    fresh.key.replace(own.key)
    fresh.certificate.replace(own.certificate)
    eventually(lambda: shown(server, "new.test"))


@pytest.mark.parametrize(
    ("flag", "says"),
    [
        ("--tls-private-key-file={other.key}", "must be a certificate and its key"),
        ("--tls-ca-file={other.authority}", "does not vouch for"),
        ("--tls-san=no such name", "must be a host name or an IP address"),
    ],
)
def test_a_certificate_of_no_use_gets_one_line(own, tmp_path, flag, says):
    other = TlsFiles(tmp_path / "other")
    certificates.issue(other, ["other.test"])
    command = [*MANAGE, "serve", "--port=0", f"--data-dir={tmp_path}", *own_flags(own), flag.format(other=other)]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    [line] = result.stderr.splitlines()
    assert says in line

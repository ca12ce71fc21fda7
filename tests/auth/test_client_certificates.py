"""`serve --client-ca-file`."""

from contextlib import suppress

import pytest

from tests.support.api import Api
from tests.support.authority import Authority, present
from tests.support.server import Server
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

WHO = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """Its file is saved as Notepad does, with a comment."""
    made = Authority(tmp_path_factory.mktemp("clients"), "ca")
    made.file.write_text(f"\ufeff# Café's clients\n{made.file.read_text()}", newline="\r\n")
    return made


@pytest.fixture(scope="module")
def server(tmp_path_factory, authority):
    with Server(tmp_path_factory.mktemp("server"), f"--client-ca-file={authority.file}", "--workers=2") as running:
        yield running


def user_of(api, headers=None):
    reply = api.post(WHO, {}, headers)
    return reply.body["status"]["userInfo"] if reply.code == 201 else reply.code


def test_a_certificate_comes_before_a_token_and_a_token_still_works(server, authority):
    with Api(server.kubeconfig) as api:
        present(api, authority.client("CN=ann,O=a,O=b,1.3.6.1.4.1.57683.2=7"))
        user = user_of(api, {"Authorization": f"Bearer {server.api.token}"})

    assert (user["username"], user["uid"], sorted(user["groups"])) == ("ann", "7", ["a", "b", "system:authenticated"])
    assert user["extra"]["authentication.kubernetes.io/credential-id"][0].startswith("X509SHA256=")
    assert user_of(server.api)["username"] == "admin"


def test_neither_a_header_nor_a_certificate_without_a_name_is_a_credential(server, authority):
    headers = {"X-Remote-User": "admin", "Client-Certificate": "admin", "X-Forwarded-Client-Cert": "Subject=CN=admin"}
    with Api(server.kubeconfig) as api:
        assert user_of(present(api, authority.client("O=system:masters")), headers) in (401, 403)


def test_a_certificate_expires_on_an_open_connection(server, authority):
    with Api(server.kubeconfig) as api:
        assert user_of(present(api, authority.client("CN=ann", seconds=6)))["username"] == "ann"

        eventually(lambda: user_of(api) == 401, pause=0.2)


def test_endless_headers_are_cut_off(server):
    connection = server.api.connect()
    connection.connect()
    with connection.sock as sock:
        sock.sendall(b"GET /livez HTTP/1.1\r\nX: " + b"x" * ((1 << 20) - 10))

        assert sock.recv(1024).startswith(b"HTTP/1.1 400")


def test_a_new_authority_is_taken_up_while_serving_and_a_stop_ends_watches(start_server, tmp_path):
    server = start_server(f"--client-ca-file={Authority(tmp_path, 'ca').file}")
    certificate = Authority(tmp_path, "ca").client("CN=ann")

    def is_accepted():
        with suppress(OSError), Api(server.kubeconfig) as api:
            return user_of(present(api, certificate))["username"] == "ann"

    eventually(is_accepted, pause=0.2)
    with server.api.watch("/api/v1/secrets?watch=true") as events:
        assert server.stop() == 0
        assert list(events) == []

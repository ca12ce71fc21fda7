"""`serve --client-ca-file`."""

import ssl
import time
from contextlib import ExitStack, suppress

import pytest

from tests.support.api import Api
from tests.support.authority import Authority, present
from tests.support.server import Server
from tests.support.waiting import PATIENCE_SECONDS, eventually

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


def is_accepted(server, certificate):
    with suppress(OSError), Api(server.kubeconfig) as api:
        return user_of(present(api, certificate))["username"] == "ann"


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


def test_a_watch_ends_when_its_certificate_expires(server, authority):
    with Api(server.kubeconfig) as api:
        present(api, authority.client("CN=ann,O=system:masters", seconds=6))

        with api.watch("/api/v1/secrets?watch=true") as events:
            assert list(events) == []


def test_a_certificate_of_the_unauthenticated_lacks_the_rights_of_those_who_signed_in(server, authority):
    with Api(server.kubeconfig) as api:
        assert user_of(present(api, authority.client("CN=ann,O=system:unauthenticated"))) == 403


def test_endless_headers_are_cut_off(server):
    connection = server.api.connect()
    connection.connect()
    with connection.sock as sock:
        sock.sendall(b"GET /livez HTTP/1.1\r\nX: " + b"x" * ((1 << 20) - 10))

        assert sock.recv(1024).startswith(b"HTTP/1.1 400")


def test_a_new_authority_is_taken_up_while_serving_and_a_stop_ends_watches(start_server, tmp_path):
    server = start_server(f"--client-ca-file={Authority(tmp_path, 'ca').file}")
    certificate = Authority(tmp_path, "ca").client("CN=ann")

    eventually(lambda: is_accepted(server, certificate), pause=0.2)
    with server.api.watch("/api/v1/secrets?watch=true") as events:
        assert server.stop() == 0
        assert list(events) == []


def test_a_new_authority_is_taken_up_while_the_servers_own_key_is_missing(start_server, tmp_path):
    serving = Authority(tmp_path, "serving-ca")
    own = serving.serving("own")
    server = start_server(
        f"--client-ca-file={Authority(tmp_path, 'ca').file}",
        f"--tls-cert-file={own}",
        f"--tls-private-key-file={own.with_suffix('.key')}",
        f"--tls-ca-file={serving.file}",
    )
    own.with_suffix(".key").unlink()
    certificate = Authority(tmp_path, "ca").client("CN=ann")

    eventually(lambda: is_accepted(server, certificate), pause=0.2)


def test_the_servers_certificate_is_renewed_while_the_authoritys_file_is_missing(start_server, tmp_path):
    authority = Authority(tmp_path, "ca")
    server = start_server(f"--client-ca-file={authority.file}", env={"CONTROLPLANE_CERTIFICATE_SECONDS": "6"})
    authority.file.unlink()
    eventually(lambda: "cannot read --client-ca-file" in server.output)
    seen = set()

    def is_renewed_twice():
        """The first new one may have been issued before the file went."""
        seen.add(ssl.get_server_certificate(("127.0.0.1", server.port)))
        return len(seen) > 2

    eventually(is_renewed_twice, 60, pause=0.2)


def test_a_stop_waits_for_a_long_reply_to_be_read_but_not_for_its_idle_client(start_server, tmp_path):
    server = start_server(f"--client-ca-file={Authority(tmp_path, 'ca').file}", "--shutdown-grace-seconds=20")
    path, greeting = "/api/v1/namespaces/default/configmaps", server.output
    for number in range(8):  # More than the sockets' buffers hold.
        server.api.must("POST", path, {"metadata": {"name": f"large-{number}"}, "data": {"text": "x" * 900_000}})

    with server.api.stream(path) as long_list:
        server.process.terminate()
        for _ in range(70):  # Slowly, so that the end of the reply is still in the server when it closes.
            assert len(long_list.read(100_000)) == 100_000
            time.sleep(0.02)
        assert long_list.read().rstrip().endswith(b"}")

        assert server.process.wait(PATIENCE_SECONDS) == 0
    assert server.output == greeting  # It would say that the worker was killed.


def test_no_watcher_that_never_reads_holds_up_the_stop(start_server, tmp_path):
    """Each is sent one event fewer than the one before, so that for one of them the last event fills the buffers."""
    server = start_server(f"--client-ca-file={Authority(tmp_path, 'ca').file}", "--shutdown-grace-seconds=600")
    path, since = "/api/v1/namespaces/default/configmaps", "0"
    with ExitStack() as watches:
        for number in range(24):
            watches.enter_context(server.api.stream(f"{path}?watch=true&resourceVersion={since}"))
            large = {"metadata": {"name": f"large-{number}"}, "data": {"text": "x" * 400_000}}
            since = server.api.must("POST", path, large)["metadata"]["resourceVersion"]

        assert server.stop() == 0

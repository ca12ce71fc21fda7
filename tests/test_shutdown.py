"""What happens to requests, watches and idle connections when the server is told to stop."""

import json
import socket
import subprocess
from contextlib import ExitStack, closing

import httpx
import pytest

from tests.support.slow_write import held_write
from tests.support.waiting import PATIENCE_SECONDS, eventually

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
QUIET_WATCH = "/api/v1/namespaces/default/secrets?watch=true"
LONG_GRACE = ("--shutdown-grace-seconds", "600")  # A server that waited for its end would fail the test.


def http2_client(server):
    api = server.api
    return httpx.Client(base_url=api.url, verify=api.tls, headers=api.headers(), http2=True, trust_env=False)


def refuses_connections(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


@pytest.mark.slow
def test_requests_in_flight_finish_while_watches_end(start_server, tmp_path):
    server = start_server(*LONG_GRACE)
    api, greeting = server.api, server.output
    for number in range(16):  # More than the sockets' buffers hold.
        api.must("POST", CONFIG_MAPS, {"metadata": {"name": f"large-{number}"}, "data": {"text": "x" * 900_000}})
    with ExitStack() as stack:
        finish_write = stack.enter_context(held_write(server, tmp_path))
        long_list = stack.enter_context(api.stream(CONFIG_MAPS))
        watch = stack.enter_context(api.stream(QUIET_WATCH))
        upload, body = stack.enter_context(closing(api.connect())), b'{"metadata": {"name": "uploaded"}}'
        headers = api.headers({"Content-Type": "application/json", "Content-Length": str(len(body))})
        upload.request("POST", CONFIG_MAPS, body[:5], headers)
        queued = stack.enter_context(stack.enter_context(http2_client(server)).stream("GET", f"{CONFIG_MAPS}?limit=1"))

        server.process.terminate()

        assert watch.read() == b""
        eventually(lambda: refuses_connections(server))
        upload.send(body[5:])
        assert upload.getresponse().status == 201
        assert len(json.load(long_list)["items"]) == 16
        assert finish_write() == 201
        with pytest.raises(subprocess.TimeoutExpired):  # The application is done, but a reply is still unread.
            server.process.wait(1.5)
        assert len(queued.read()) > 900_000

    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert server.output == greeting


def test_idle_connections_do_not_hold_up_the_stop(start_server):
    server = start_server(*LONG_GRACE)
    with (
        closing(server.api.connect()) as silent,
        socket.create_connection(("127.0.0.1", server.port)),
        http2_client(server) as idle,
        http2_client(server) as watching,
        watching.stream("GET", QUIET_WATCH),
    ):
        silent.connect()
        assert idle.get(CONFIG_MAPS).http_version == "HTTP/2"
        assert server.api.get(CONFIG_MAPS).code == 200

        assert server.stop() == 0


def test_readiness_fails_while_the_delay_lasts_and_a_second_signal_ends_it(start_server):
    server = start_server("--shutdown-delay-seconds", "600")
    assert "[+]shutdown ok" in server.api.get("/readyz?verbose").body

    server.process.terminate()

    eventually(lambda: "[-]shutdown failed" in server.api.get("/readyz").body)
    server.api.close()  # A load balancer's check comes on a new connection.
    assert [server.api.get(path).code for path in ("/readyz", "/livez", CONFIG_MAPS)] == [500, 200, 200]
    eventually(lambda: server.process.terminate() or server.process.poll() is not None)
    assert refuses_connections(server)


@pytest.mark.slow
def test_request_that_outlasts_the_grace_period_is_cut_and_logged(start_server, tmp_path):
    server = start_server("--shutdown-grace-seconds", "0.2")

    with held_write(server, tmp_path) as finish_write:
        assert server.stop() == 0
        with pytest.raises(ConnectionError):
            finish_write()

    assert "not done within the grace period" in server.output

"""A server that is given more than it can hold: requests, unread replies, and data."""

import json
import os
import resource
import select
import signal
import sqlite3
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from tests.support.api import Api
from tests.support.metrics import measured
from tests.support.waiting import eventually
from tests.support.webhook_server import WebhookServer

MAPS = "/api/v1/namespaces/default/configmaps"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and POLLRDHUP")


def config_map(name, size=0):
    return {"metadata": {"name": name}, "data": {"text": "x" * size}}


def test_metrics_add_up_over_workers_outlive_them_and_hold_no_text_of_a_client(start_server):
    server = start_server("--workers", "2")
    for number in range(12):
        with Api(server.kubeconfig) as api:
            api.get(f"{MAPS}/odd-{number}")
            api.get(f"/apis/odd-{number}/v1/odd")
            api.request("ODD", f"{MAPS}/a/odd")

    def counted():
        return measured(server.api, "apiserver_request_total", verb="GET", resource="configmaps", code="404")

    with server.api.stream(f"{MAPS}?watch=true"):
        eventually(lambda: counted() == 12 and measured(server.api, "controlplane_watchers") == 1)
        killed = set(server.workers())
        server.api.close()
        for worker in killed:
            os.kill(worker, signal.SIGKILL)
    eventually(lambda: set(server.workers()) - killed and answers(server.api))
    server.api.get(f"{MAPS}/missing")

    eventually(lambda: counted() == 13)
    assert measured(server.api, "apiserver_request_duration_seconds_count", verb="GET", resource="configmaps") == 13
    assert measured(server.api, "controlplane_watchers") == 0
    assert "odd" not in server.api.must("GET", "/metrics").lower()


def answers(api):
    try:
        return api.get("/livez").code == 200
    except OSError:
        return False


@pytest.mark.slow
@on_linux
def test_watcher_that_never_reads_loses_its_connection(start_server):
    server = start_server()
    api = server.api
    api.must("POST", MAPS, config_map("big", 1_000_000))
    with closing(api.connect()) as connection:
        connection.request("GET", f"{MAPS}?watch=true", headers=api.headers())
        eventually(lambda: measured(api, "controlplane_watchers") == 1)
        for number in range(32):
            api.must("PATCH", f"{MAPS}/big", {"data": {"number": str(number)}})
        poller = select.poll()
        poller.register(connection.sock, select.POLLRDHUP)

        eventually(lambda: poller.poll(0))
    eventually(lambda: measured(api, "controlplane_watchers") == 0)
    assert "Traceback" not in server.output


@pytest.mark.slow
@on_linux
def test_full_disk_fails_writes_alone_and_only_until_there_is_room(start_server):
    server = start_server("--log-format", "json")
    api, (worker,) = server.api, server.workers()
    usual = resource.prlimit(worker, resource.RLIMIT_FSIZE)
    resource.prlimit(worker, resource.RLIMIT_FSIZE, (2_000_000, usual[1]))
    replies = {f"m{number}": api.post(MAPS, config_map(f"m{number}", 400_000)) for number in range(12)}
    stored = {name for name, reply in replies.items() if reply.code == 201}

    assert {reply.code for reply in replies.values()} == {201, 503}
    assert all("disk" in replies[name].body["message"] for name in replies.keys() - stored)
    assert {each["metadata"]["name"] for each in api.must("GET", MAPS)["items"]} & replies.keys() == stored

    resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)
    api.must("POST", MAPS, config_map("later", 400_000))
    server.stop()
    logged = [json.loads(line) for line in server.transcript.splitlines() if "could not be stored" in line]
    assert {entry["level"] for entry in logged} == {"ERROR"}
    with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_overload_behind_a_slow_webhook_is_refused_and_the_rest_is_served(start_server, tmp_path):
    api, released = start_server("--extension", "tests.faults.small_limits").api, threading.Event()

    def answer(review):
        released.wait()
        return review | {"response": {"uid": review["request"]["uid"], "allowed": True}}

    with WebhookServer(tmp_path, answer) as hook, ExitStack() as stack:
        stack.callback(released.set)
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["limitranges"]}
        webhook = {"name": "slow.example.com", "clientConfig": hook.client_config, "rules": [rule]}
        webhook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 30}
        configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
        api.must("POST", configurations, {"metadata": {"name": "slow"}, "webhooks": [webhook]})

        def send_one_more():
            connection = stack.enter_context(closing(api.connect()))
            body = json.dumps({"metadata": {"generateName": "a"}})
            headers = api.headers({"Content-Type": "application/json"})
            connection.request("POST", "/api/v1/namespaces/default/limitranges", body, headers)
            return connection

        for _ in range(4):
            last = send_one_more()
        assert measured(api, "apiserver_request_total", code="429") == 0
        eventually(lambda: send_one_more() and measured(api, "apiserver_request_total", code="429"))
        refused = send_one_more().getresponse()

        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert json.load(refused)["reason"] == "TooManyRequests"
        assert [api.get(path).code for path in ("/livez", "/readyz", MAPS)] == [200, 200, 200]
        assert api.post(MAPS, config_map("other")).code == 201
        released.set()
        assert last.getresponse().status == 201

"""One tenant asks for too much, and waits behind its own requests."""

import json
import threading
from contextlib import ExitStack, closing

import pytest

from tests.support.metrics import measured
from tests.support.tenants import editor_token
from tests.support.waiting import eventually
from tests.support.webhook_server import WebhookServer

SEARCHES = "/apis/controlplane.internal/v1/searches"
QUEUED = "apiserver_flowcontrol_current_inqueue_requests"
REJECTED = "apiserver_flowcontrol_rejected_requests_total"
# As slow as it can be within the budget of one evaluation.
NUMBERS, SUM = list(range(60)), " + ".join(["size(string(a) + object.metadata.name + string(b))"] * 12)
COSTLY = f"{NUMBERS}.all(a, {NUMBERS}.all(b, {SUM} > 0))"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.slow
def test_tenant_over_its_share_waits_alone_and_its_work_stops_when_it_hangs_up(start_server, database_env):
    server = start_server("--extension", "tests.faults.small_limits", env=database_env)
    api = server.api
    busy, quiet = api.create_namespace(), api.create_namespace()
    accounts = [bearer(editor_token(api, busy, f"account-{number}")) for number in range(4)]
    neighbour = bearer(editor_token(api, quiet))
    for number in range(400):
        api.must("POST", f"/api/v1/namespaces/{busy}/configmaps", {"metadata": {"name": f"m{number}"}})
    search = {"apiVersion": "v1", "resource": "configmaps", "namespace": busy, "where": COSTLY, "count": True}

    with ExitStack() as stack:
        for account in accounts:
            connection = stack.enter_context(closing(api.connect()))
            headers = api.headers(account | {"Content-Type": "application/json"})
            connection.request("POST", SEARCHES, json.dumps(search), headers)
        eventually(lambda: measured(api, QUEUED, priority_level="bulk") == 3)

        posing = accounts[0] | {"Impersonate-User": f"system:serviceaccount:{busy}:account-1"}
        for headers in (accounts[0], posing):
            refused = api.get(f"/api/v1/namespaces/{busy}/configmaps", headers)
            assert (refused.code, refused.headers["Retry-After"]) == (429, "1")
        leases = f"/apis/coordination.k8s.io/v1/namespaces/{busy}/leases"
        assert api.get(leases, accounts[0]).code == 429
        assert api.post(leases, {"metadata": {"name": "leader"}}, accounts[0]).code == 201
        assert api.get(f"/api/v1/namespaces/{quiet}/configmaps", neighbour).code == 200
        assert [api.get(path).code for path in ("/readyz", leases)] == [200, 200]

    eventually(lambda: measured(api, "apiserver_request_total", code="504") == 4)
    assert measured(api, REJECTED, priority_level="bulk", reason="queue-full") == 3
    assert measured(api, QUEUED) == 0
    assert api.get(leases, accounts[0]).code == 200
    assert busy not in api.must("GET", "/metrics")
    assert "Traceback" not in server.output


@pytest.mark.slow
def test_a_tenant_whose_writes_all_wait_keeps_nobody_else_from_the_same_resource(start_server, tmp_path):
    def review(asked):
        released.wait(60)
        return asked | {"response": {"uid": asked["request"]["uid"], "allowed": True}}

    api, released = start_server().api, threading.Event()
    busy, quiet = api.create_namespace(), api.create_namespace()
    tenant, neighbour = (bearer(editor_token(api, each)) for each in (busy, quiet))
    with WebhookServer(tmp_path, review) as hook, ExitStack() as stack:
        stack.callback(released.set)
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
        webhook = {
            "name": "slow.example.com",
            "clientConfig": hook.client_config,
            "rules": [rule],
            "timeoutSeconds": 30,
        }
        webhook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
        webhook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": busy}}
        configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
        api.must("POST", configurations, {"metadata": {"name": "slow"}, "webhooks": [webhook]})
        body = {"metadata": {"generateName": "m"}}
        connections = [stack.enter_context(closing(api.connect())) for _ in range(600)]
        for connection in connections:  # The handshakes can take longer than a request may wait in a queue.
            connection.connect()
        for connection in connections:
            headers = api.headers(tenant | {"Content-Type": "application/json"})
            connection.request("POST", f"/api/v1/namespaces/{busy}/configmaps", json.dumps(body), headers)
        eventually(lambda: len(hook.received) >= 64 and measured(api, QUEUED, priority_level="objects") >= 500)

        maps = f"/api/v1/namespaces/{quiet}/configmaps"
        assert [api.post(maps, body, headers).code for headers in (neighbour, None)] == [201, 201]


@pytest.mark.slow
def test_a_collection_is_deleted_whole_though_its_client_hangs_up(api, namespace):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    items = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"m{number}"}} for number in range(1600)]
    for item in items:
        api.must("POST", maps, item)
    since = api.must("GET", f"{maps}?limit=1")["metadata"]["resourceVersion"]

    with api.watch(f"{maps}?watch=1&resourceVersion={since}") as events, closing(api.connect()) as connection:
        connection.request("DELETE", maps, headers=api.headers(None))
        next(events)
        connection.close()

    eventually(lambda: api.must("GET", f"{maps}?limit=1")["items"] == [])

"""One tenant asks for too much, and waits behind its own requests."""

import json
from contextlib import ExitStack, closing

import pytest

from tests.support.metrics import measured
from tests.support.tenants import editor_token
from tests.support.waiting import eventually

SEARCHES = "/apis/controlplane.internal/v1/searches"
QUEUED = "apiserver_flowcontrol_current_inqueue_requests"
REJECTED = "apiserver_flowcontrol_rejected_requests_total"
NUMBERS, SUM = list(range(90)), " + ".join(["size(string(a) + object.metadata.name + string(b))"] * 12)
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

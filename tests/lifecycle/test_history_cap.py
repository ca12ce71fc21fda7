"""Who pays when history reaches its size cap, and what a restore then does."""

import re
import time

import pytest

from tests.faults.test_pressure import measured
from tests.lifecycle.graphs import reference_to
from tests.lifecycle.test_history import ask, grant, types, write
from tests.lifecycle.test_restore import actions, delete, restore, restored
from tests.storage.compactor import compactor
from tests.ui.visitor import Visitor, signed_in, visit

pytestmark = pytest.mark.slow
CAP, WEEK = 100_000, 7 * 86400
ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"


def gauge(api, name):
    return measured(api, f"controlplane_{name}")


def overview(server, namespace):
    visitor = Visitor(server)
    visitor.post("/ui/sign-in", token=server.api.token)
    return visitor.send("GET", f"/ui/overview?namespace={namespace}").body


def test_churn_costs_its_own_namespace_and_no_restore_is_partial_in_silence(start_server, database_env):
    server = start_server(env=database_env | {"CONTROLPLANE_WATCH_RETENTION_SECONDS": "86400"})
    api = server.api
    quiet, busy, gone, reused = (api.create_namespace() for _ in range(4))

    def churn(namespace):
        return write(api, namespace, f"churn-{time.time_ns()}", *(letter * 30_000 for letter in "abcdefg"))[-1]

    for namespace in (quiet, gone, reused):
        write(api, namespace, "settings", "first", "second")
    delete(api, f"/api/v1/namespaces/{quiet}/configmaps/settings")
    delete(api, f"/api/v1/namespaces/{gone}")
    delete(api, f"/api/v1/namespaces/{reused}")
    api.must("POST", "/api/v1/namespaces", {"metadata": {"name": reused}})
    grant(api, reused, "successor", "edit")
    owner = api.must("POST", ROLES, {"metadata": {"name": "owner"}})
    for namespace in (quiet, busy):
        metadata = {"name": f"in-{namespace}", "ownerReferences": [reference_to(owner)]}
        api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": metadata})
    delete(api, f"{ROLES}/owner")
    assert gauge(api, "history_window_seconds") == WEEK

    with compactor(server, database_env) as compact:
        began = time.time()
        sizes = compact(churn(busy), CAP)

        assert sizes[busy] > 30_000
        assert gauge(api, "history_bytes") == sizes.total()
        assert gauge(api, "history_window_seconds") <= time.time() - began
        assert "as far back as <strong>7d</strong> ago.</p>" in overview(server, quiet)
        assert "s</strong> ago. Older history was dropped" in overview(server, busy)
        assert types(ask(api, quiet, "settings")) == ["DELETED", "MODIFIED", "ADDED"]
        assert restored(api, "configmaps", "settings", quiet)["complete"]
        whole = restored(api, "namespaces", gone)
        assert (whole["complete"], actions(whole)["settings"]) == (True, "restored")

        role = {"apiVersion": "rbac.authorization.k8s.io/v1"}
        refused = restore(api, "clusterroles", "owner", **role)
        assert (refused.code, api.get(f"{ROLES}/owner").code) == (410, 404)
        assert "--allow-partial" in refused.body["message"]
        admin = signed_in(server, api.token)
        offer = visit(admin, re.search(r'"(\S+)" aria-label="Restore owner"', visit(admin, "/ui/deleted").main)[1])
        assert re.search(f"cannot be restored whole.*/in-{quiet} .*Restore what is left", offer.text)
        rest = restored(api, "clusterroles", "owner", allowPartial=True, **role)
        assert (rest["complete"], list(actions(rest))) == (False, ["owner", f"in-{quiet}"])

        # Cluster-scoped churn must not drop the removal that hides a namespace's past from its successor.
        api.must("POST", ROLES, {"metadata": {"name": "large"}})
        for letter in "abcdefg":
            last = api.must("PATCH", f"{ROLES}/large", {"metadata": {"annotations": {"key": letter * 30_000}}})
        compact(last["metadata"]["resourceVersion"], CAP)
        assert ask(api, reused, "settings").code == 200
        assert ask(api, reused, "settings", user="successor").code == 404

        assert not compact(churn(quiet), before=time.time())

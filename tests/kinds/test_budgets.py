"""What the recorded cases cannot reach: a feature gate that is off, and a budget that was stored invalid."""

import sqlite3
from contextlib import closing

BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
GATE_OFF = ("--feature-gates", "PDBUnhealthyPodEvictionPolicy=false")


def budget(name, **spec):
    return {"metadata": {"name": name}, "spec": spec}


def selector(value, key="app"):
    return {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}


def fields_at_fault(reply):
    assert reply.code == 422
    return [cause["field"] for cause in reply.body["details"]["causes"]]


def test_with_the_gate_off_only_a_budget_that_has_an_eviction_policy_keeps_one(start_server):
    server = start_server()
    server.api.must("POST", BUDGETS, budget("old", unhealthyPodEvictionPolicy="AlwaysAllow"))
    server.restart(*GATE_OFF)

    def set_policy(name, policy):
        patched = server.api.must("PATCH", f"{BUDGETS}/{name}", {"spec": {"unhealthyPodEvictionPolicy": policy}})
        return patched["spec"], patched["metadata"]["generation"]

    assert server.api.must("POST", BUDGETS, budget("new", unhealthyPodEvictionPolicy="Unheard"))["spec"] == {}
    assert set_policy("new", "AlwaysAllow") == ({}, 1)
    assert set_policy("old", "IfHealthyBudget") == ({"unhealthyPodEvictionPolicy": "IfHealthyBudget"}, 2)
    refused = server.api.patch(f"{BUDGETS}/old", {"spec": {"unhealthyPodEvictionPolicy": "Unheard"}})
    assert fields_at_fault(refused) == ["spec.unhealthyPodEvictionPolicy"]
    assert set_policy("old", None) == ({}, 3)
    assert set_policy("old", "AlwaysAllow") == ({}, 3)


def test_an_invalid_label_value_is_tolerated_only_while_the_stored_budget_has_one(start_server):
    server = start_server()
    server.api.must("POST", BUDGETS, budget("web", selector=selector("not-valid")))
    server.stop()
    # No request can store such a value, so it is written as an older release would have left it.
    with closing(sqlite3.connect(next(server.data_dir.glob("*.sqlite3")))) as database, database:
        database.execute(
            "UPDATE controlplane_log SET body = CAST(replace(CAST(body AS TEXT), 'not-valid', 'not valid') AS BLOB)"
            " WHERE resource = 'poddisruptionbudgets.policy'"
        )
    server.start()

    def patch(**spec):
        return server.api.patch(f"{BUDGETS}/web", {"spec": spec})

    assert patch(minAvailable=1).body["spec"] == {"minAvailable": 1, "selector": selector("not valid")}
    assert patch(selector=selector("still not valid")).code == 200
    assert fields_at_fault(patch(selector=selector("x y", key="bad key"))) == ["spec.selector.matchExpressions[0].key"]
    assert patch(selector=selector("valid")).code == 200
    assert fields_at_fault(patch(selector=selector("not valid"))) == ["spec.selector.matchExpressions[0].values[0]"]

"""Actions, and the roles that cover a typed kind."""

import pytest

from tests.typed.stores import path, runs, settle, store

RBAC = "/apis/rbac.authorization.k8s.io/v1"


@pytest.fixture
def move(api, namespace):
    api.must("POST", path(namespace), store())
    settle(api)
    return path(namespace, "a/move-away")


def actions_run(journal, namespace):
    return [line for line in runs(journal, namespace) if line != "provision"]


def grant(api, namespace, user, kind, role):
    binding = {"roleRef": {"kind": kind, "name": role}, "subjects": [{"kind": "User", "name": user}]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", {"metadata": {"name": user}, **binding})
    return {"Impersonate-User": user}


def test_an_action_runs_once_with_its_arguments_and_its_status_is_written(api, namespace, journal, move):
    reply = api.post(move, {"toHost": "b", "copies": 2})
    settle(api)

    assert (reply.code, reply.body) == (200, {"newHost": "b"})
    assert api.must("GET", path(namespace, "a"))["status"].items() >= {"moves": 2, "host": "a.internal"}.items()
    assert api.post(path(namespace, "a/ping", "v1alpha1"), None).body["status"] == "Success"
    assert actions_run(journal, namespace) == ["move to b for admin", "ping"]


def test_wrong_arguments_a_missing_object_and_a_dry_run_run_nothing(api, namespace, journal, move):
    refused = api.post(move, {"copies": 0, "other": 1})

    assert sorted(each["field"] for each in refused.body["details"]["causes"]) == ["copies", "other", "toHost"]
    assert [refused.code, api.post(move, []).code, api.get(move).code] == [422, 400, 405]
    assert api.post(path(namespace, "absent/ping"), {}).code == 404
    assert api.post(f"{move}?dryRun=All", {"toHost": "b"}).code == 200
    assert actions_run(journal, namespace) == []


@pytest.mark.parametrize(
    ("outcome", "code", "said"), [("terminal", 422, "cannot work"), ("error", 500, "disk is away")]
)
def test_an_action_that_fails_says_why(api, namespace, move, outcome, code, said):
    api.must("PATCH", path(namespace, "a"), {"spec": {"outcome": outcome}})
    reply = api.post(move, {"toHost": "b"})
    api.must("PATCH", path(namespace, "a"), {"spec": {"outcome": "ok"}})

    assert (reply.code, said in reply.body["message"]) == (code, True)


def test_an_action_is_in_discovery_and_can_be_granted_alone(api, namespace, move):
    rule = {"apiGroups": ["typed.dev"], "resources": ["stores/move-away"], "verbs": ["create"]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": "mover"}, "rules": [rule]})
    mover = grant(api, namespace, "mo", "Role", "mover")

    listed = {each["name"]: each["verbs"] for each in api.must("GET", "/apis/typed.dev/v1")["resources"]}
    assert listed["stores/move-away"] == ["create"]
    assert api.post(move, {"toHost": "b"}, mover).code == 200
    assert [api.get(path(namespace, "a"), mover).code, api.post(path(namespace, "a/ping"), {}, mover).code] == [403] * 2


@pytest.mark.parametrize(("role", "codes"), [("view", [200, 403, 403]), ("edit", [200] * 3), ("admin", [200] * 3)])
def test_the_default_roles_cover_a_typed_kind_unless_it_opts_out(api, namespace, move, role, codes):
    user, own = grant(api, namespace, "ann", "ClusterRole", role), path(namespace, "a")

    replies = [api.get(own, user), api.patch(own, {}, user), api.post(move, {"toHost": "b"}, user)]

    assert [each.code for each in replies] == codes
    assert api.patch(f"{own}/status", {}, user).code == 403
    assert "clocks" not in str(api.must("GET", f"{RBAC}/clusterroles/{role}")["rules"])

"""Grants, quotas, webhooks and the audit log hold for an apply as for any write, and none can stop a restart."""

import json

import pytest

from tests.admission.test_webhooks import CONFIGURATIONS, SECRET, answering, configuration, named, requests, rule
from tests.auth.callers import RBAC
from tests.support.waiting import eventually
from tests.support.webhook_server import WebhookServer

APPLY = {"Content-Type": "application/apply-patch+yaml"}
ANN = {"Impersonate-User": "ann"}
READ_SECRETS = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}


def apply(api, path, kind, headers=None, api_version="v1", name="m", **fields):
    body = {"apiVersion": api_version, "kind": kind, **named(name), **fields}
    return api.patch(f"{path}?fieldManager=test&force=true", body, APPLY | (headers or {}))


def grant(api, namespace, group, resources, verbs):
    rules = [{"apiGroups": [group], "resources": resources, "verbs": verbs}]
    binding = {"roleRef": {"kind": "Role", "name": "ann"}, "subjects": [{"kind": "User", "name": "ann"}]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/roles", named("ann") | {"rules": rules})
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", named("ann") | binding)


@pytest.fixture
def refusing(tmp_path):
    hook = WebhookServer(tmp_path, answering(allowed=False, status={"code": 403, "message": f"saw {SECRET}"}))
    yield hook
    hook.close()


def test_an_apply_that_creates_needs_the_create_grant(api, namespace):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    grant(api, namespace, "", ["configmaps"], ["patch"])

    assert apply(api, f"{maps}/m", "ConfigMap", ANN).code == 403
    api.must("POST", maps, named())
    assert apply(api, f"{maps}/m", "ConfigMap", ANN, data={"a": "b"}).code == 200


def test_an_apply_grants_no_more_than_its_author_holds(api, namespace):
    version, home = RBAC.removeprefix("/apis/"), f"{RBAC}/namespaces/{namespace}"
    grant(api, namespace, "rbac.authorization.k8s.io", ["roles", "rolebindings"], ["create", "patch"])
    to_admin = {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}}
    to_ann = {"subjects": [{"kind": "User", "name": "ann"}]}

    assert apply(api, f"{home}/roles/m", "Role", ANN, version, rules=[READ_SECRETS]).code == 403
    assert apply(api, f"{home}/roles/m", "Role", ANN, version).code == 201
    assert apply(api, f"{home}/roles/m", "Role", ANN, version, rules=[READ_SECRETS]).code == 403
    assert apply(api, f"{home}/rolebindings/m", "RoleBinding", ANN, version, **to_admin, **to_ann).code == 403
    api.must("POST", f"{home}/rolebindings", named() | to_admin)
    assert apply(api, f"{home}/rolebindings/m", "RoleBinding", ANN, version, **to_admin, **to_ann).code == 403


def test_an_apply_is_charged_to_a_quota(api, namespace):
    home = f"/api/v1/namespaces/{namespace}"
    api.must("POST", f"{home}/resourcequotas", named() | {"spec": {"hard": {"secrets": "1"}}})
    eventually(lambda: api.must("GET", f"{home}/resourcequotas/m")["status"].get("used"))

    assert [apply(api, f"{home}/secrets/{name}", "Secret", name=name).code for name in "aab"] == [201, 200, 403]


@pytest.mark.slow
def test_what_refuses_everything_sees_applies_but_stops_neither_a_restart_nor_its_removal(
    start_server, refusing, tmp_path
):
    server = start_server("--audit-log", str(log := tmp_path / "audit"))
    home, hooks = "/api/v1/namespaces/default", CONFIGURATIONS.format("validating")
    server.api.must("DELETE", f"{home}/services/kubernetes")
    everything = {"rules": [rule("*/*", "*", "*", "*")], "namespaceSelector": {}}
    server.api.must("POST", hooks, configuration("all", "", refusing, **everything))

    server.restart()

    api = server.api
    assert api.get(f"{home}/services/kubernetes").code == 200
    assert apply(api, f"{home}/services/kubernetes/status", "Service", name="kubernetes").code == 403
    assert "status" in [each.get("subResource") for each in requests(refusing)]
    refused = apply(api, f"{home}/secrets/m", "Secret", stringData={"key": SECRET})
    assert refused.body["message"].endswith("saw [withheld]")
    (event,) = (json.loads(line) for line in log.read_text().splitlines() if refused.headers["Audit-Id"] in line)
    assert (event["verb"], event["objectRef"]["name"], event["responseStatus"]["code"]) == ("patch", "m", 403)
    api.must("DELETE", f"{hooks}/all")
    assert apply(api, f"{home}/secrets/m", "Secret").code == 201


@pytest.mark.parametrize(
    "fields", [{"data": {"key": SECRET}}, {"data": [SECRET]}, {"stringData": SECRET}, {"stringData": {"k": [SECRET]}}]
)
def test_a_malformed_apply_does_not_quote_a_secret(api, namespace, fields):
    refused = apply(api, f"/api/v1/namespaces/{namespace}/secrets/m", "Secret", **fields)

    assert refused.code == 400
    assert SECRET not in refused.raw.decode()

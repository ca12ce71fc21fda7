"""History: what it shows, to whom and for how long, and its purge."""

import base64
import json
import subprocess
import sys

import pytest

from tests.support.server import environment
from tests.support.waiting import eventually

ENDPOINTS = "/apis/controlplane.internal/v1"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def ask(api, namespace, name, resource="configmaps", endpoint="histories", user=None, **more):
    asked = {"apiVersion": "v1", "resource": resource, "namespace": namespace, "name": name} | more
    return api.post(f"{ENDPOINTS}/{endpoint}", asked, {"Impersonate-User": user})


def types(reply):
    return [revision["type"] for revision in reply.body["revisions"]]


def changed_lines(revision):
    return [line for line in revision["diff"].splitlines() if line[0] in "+-"]


def write(api, namespace, name, *values):
    """Create a ConfigMap with the first value and change it to each of the others. Returns the revisions."""
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    written = [api.must("POST", maps, {"metadata": {"name": name}, "data": {"key": values[0]}})]
    written += [api.must("PATCH", f"{maps}/{name}", {"data": {"key": value}}) for value in values[1:]]
    return [int(each["metadata"]["resourceVersion"]) for each in written]


def grant(api, namespace, user, role):
    binding = {
        "metadata": {"name": user},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "User", "name": user}],
    }
    api.must("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings", binding)


def test_revisions_are_paged_across_a_deletion_with_their_diffs(api, namespace):
    first = write(api, namespace, "settings", "red", "green")
    api.must("DELETE", f"/api/v1/namespaces/{namespace}/configmaps/settings")
    write(api, namespace, "settings", "blue", "pink")

    whole = ask(api, namespace, "settings")
    pages = [ask(api, namespace, "settings", limit=1).body]
    while "next" in pages[-1]:
        pages.append(ask(api, namespace, "settings", limit=1, before=pages[-1]["next"]).body)

    revisions = whole.body["revisions"]
    assert types(whole) == ["MODIFIED", "ADDED", "DELETED", "MODIFIED", "ADDED"]
    assert [page["revisions"] for page in pages] == [[revision] for revision in revisions]
    assert [revision["revision"] for revision in revisions[3:]] == first[::-1]
    assert changed_lines(revisions[3]) == ["-  key: red", "+  key: green"]
    assert "-  key: green" in changed_lines(revisions[2])
    assert b"managedFields" not in whole.raw
    assert "note" not in whole.body


def test_a_controllers_change_names_the_request_that_set_it_off(api, namespace):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    uid = api.must("POST", maps, {"metadata": {"name": "owner"}})["metadata"]["uid"]
    owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}]
    api.must("POST", maps, {"metadata": {"name": "dependent", "ownerReferences": owners}})
    request_id = api.delete(f"{maps}/owner").headers["Audit-Id"]
    eventually(lambda: api.get(f"{maps}/dependent").code == 404)

    removal, creation = ask(api, namespace, "dependent").body["revisions"]

    cause = removal["cause"]
    assert (cause["requestID"], cause["user"], cause["object"]["name"]) == (request_id, creation["user"], "owner")
    assert removal["user"] != creation["user"]


@pytest.mark.parametrize("form", [json.dumps, str], ids=["applied", "malformed annotation"])
def test_a_secrets_diff_names_the_changed_keys_and_no_value(api, namespace, form):
    def secret(password):
        manifest = {"kind": "Secret", "stringData": {"password": password, "login": "unchanged-login"}}
        return manifest | {"metadata": {"name": "db", "annotations": {LAST_APPLIED: form(manifest)}}}

    secrets = f"/api/v1/namespaces/{namespace}/secrets"
    api.must("POST", secrets, secret("first-word"))
    api.must("PUT", f"{secrets}/db", secret("second-word"))
    api.must("DELETE", f"{secrets}/db")

    reply = ask(api, namespace, "db", "secrets")

    for value in (b"first-word", b"second-word", b"unchanged-login"):
        assert value not in reply.raw
        assert base64.b64encode(value) not in reply.raw
    lines = changed_lines(reply.body["revisions"][1])
    assert lines[:2] == ["-  password: (hidden, old value)", "+  password: (hidden, new value)"]


def test_history_needs_its_verb_and_get_and_stops_at_an_earlier_namespace(api, namespace):
    path = f"/api/v1/namespaces/{namespace}"
    write(api, namespace, "settings", "earlier")
    api.must("DELETE", path)
    eventually(lambda: api.get(path).code == 404)
    api.must("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    grant(api, namespace, "editor", "edit")
    grant(api, namespace, "viewer", "view")
    assert ask(api, namespace, "settings", user="editor").code == 404
    write(api, namespace, "settings", "later")

    assert types(ask(api, namespace, "settings")) == ["ADDED", "DELETED", "ADDED"]
    assert types(ask(api, namespace, "settings", user="editor")) == ["ADDED"]
    assert types(ask(api, "", namespace, "namespaces", user="editor")) == ["ADDED"]
    assert ask(api, namespace, "settings", user="viewer").code == 403
    roles = {"resource": "rolebindings", "apiVersion": "rbac.authorization.k8s.io/v1"}
    assert ask(api, namespace, "editor", user="editor", **roles).code == 403
    assert ask(api, namespace, "settings", endpoint="purges", user="editor").code == 403


def test_the_command_prints_diffs_and_says_how_to_go_on(server, api, namespace):
    revisions = write(api, namespace, "settings", "red", "green")
    command = [sys.executable, "manage.py", "history", "cm/settings", "-n", namespace, "--limit", "1"]

    printed = subprocess.check_output(command, env=environment({"KUBECONFIG": str(server.kubeconfig)}), text=True)

    assert printed.startswith(f"revision {revisions[1]} ")
    assert "  -  key: red\n  +  key: green\n" in printed
    assert printed.endswith(f"--before {revisions[1]}\n")


def test_a_purge_keeps_the_current_revision_and_expires_watches_that_needed_the_rest(start_server, tmp_path):
    api = start_server("--audit-log", str(tmp_path / "audit")).api
    write(api, "default", "other", "one", "two")
    write(api, "default", "leak", "leaked")
    api.must("DELETE", "/api/v1/namespaces/default/configmaps/leak")
    revisions = write(api, "default", "leak", "leaked", "leaked again", "clean")

    assert ask(api, "default", "leak", endpoint="purges").body["removed"] == 3

    reply = ask(api, "default", "leak")
    assert [revision["revision"] for revision in reply.body["revisions"]] == revisions[-1:]
    assert "purged" in reply.body["note"]
    assert api.must("GET", "/api/v1/namespaces/default/configmaps/leak")["data"] == {"key": "clean"}
    assert types(ask(api, "default", "other")) == ["MODIFIED", "ADDED"]
    with api.watch(f"/api/v1/namespaces/default/configmaps?watch=1&resourceVersion={revisions[0]}") as events:
        assert next(events)["object"]["code"] == 410
    eventually(lambda: "configmaps/default/leak" in (tmp_path / "audit").read_text())


def test_history_outlives_watches_and_is_thinned_oldest_first_to_its_cap(start_server, database_env):
    limits = {"CONTROLPLANE_WATCH_RETENTION_SECONDS": "0.1", "CONTROLPLANE_HISTORY_BYTES": "250000"}
    api = start_server(env=database_env | limits).api
    revisions = write(api, "default", "large", *(letter * 100_000 for letter in "abcde"))
    leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
    api.must("POST", leases, {"metadata": {"name": "lease"}})
    api.must("DELETE", f"{leases}/lease")

    eventually(lambda: ask(api, "default", "lease", "leases", apiVersion="coordination.k8s.io/v1").code == 404)
    eventually(lambda: len(types(ask(api, "default", "large"))) == 3)

    kept = ask(api, "default", "large").body
    assert [revision["revision"] for revision in kept["revisions"]] == revisions[:1:-1]
    assert "250,000 bytes" in kept["note"]
    assert ask(api, "default", "large", before=revisions[2]).code == 410
    assert ask(api, "default", "large", endpoint="purges").body["removed"] == 2

"""A restore that is too large for one commit. A small `objectsPerCommit` makes a few objects large."""

import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest

from tests.lifecycle import graphs
from tests.lifecycle.graphs import config_map, path_of, reference_to, settle
from tests.lifecycle.test_restore import (
    POLICIES,
    RBAC,
    RESTORES,
    create,
    delete,
    release_everything,
    restore,
    restored,
    shape,
)
from tests.support.server import MANAGE, environment
from tests.support.waiting import eventually
from tests.support.webhook_server import WebhookServer

WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


def deleted_family(api, namespace, size):
    owner = create(api, config_map(namespace, "owner"))
    objects = [config_map(namespace, f"c{n:03}", ownerReferences=[reference_to(owner)]) for n in range(size)]
    api.must("POST", RESTORES.replace("restores", "applies"), {"objects": objects, "fieldManager": "test"})
    settle(api)
    before = shape(api, namespace)
    delete(api, path_of(owner))
    return before


def begin(*arguments, per_commit=2, **more):
    reply = restore(*arguments, objectsPerCommit=per_commit, **more)
    assert reply.code == 202, reply.body
    return {"id": reply.body["operation"]["id"]}


def progress(api, asked):
    return api.must("POST", f"{RESTORES}/progress", asked)


def outcome(api, asked):
    eventually(lambda: progress(api, asked)["operation"]["state"] in ("Finished", "Failed"))
    settle(api)
    return progress(api, asked)


def failures(reply):
    return {each["name"]: each["notes"][0] for each in reply["objects"] if each["action"] == "failed"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_the_same_graph_comes_back_one_object_at_a_time(api, namespace, seed):
    root = graphs.build(api, namespace, seed)[0]
    create(api, config_map(namespace, "dependent", ownerReferences=[reference_to(root)]))
    settle(api)
    before, whole = shape(api, namespace), seed % 4 == 3
    delete(api, f"/api/v1/namespaces/{namespace}" if whole else path_of(root), POLICIES[seed % 4 % 3])
    release_everything(api, namespace)

    target = ("namespaces", namespace) if whole else ("configmaps", "o0", namespace)
    reply = outcome(api, begin(api, *target, per_commit=1))

    assert reply["complete"], reply
    assert reply["operation"]["done"] == reply["operation"]["total"]
    assert shape(api, namespace) == before


def test_a_dry_run_checks_one_commit_and_a_small_part_of_a_large_deletion_stays_one_commit(api, namespace):
    deleted_family(api, namespace, 6)

    dry = restored(api, "configmaps", "owner", namespace, objectsPerCommit=3, dryRun=True)
    part = restored(api, "configmaps", "c005", namespace, objectsPerCommit=3)

    assert len(dry["objects"]) == 3
    assert "in the background" in dry["warnings"][0]
    assert "operation" not in part
    assert list(shape(api, namespace)) == ["c005"]


def test_the_command_follows_it_and_names_what_could_not_come_back(server, api, namespace):
    deleted_family(api, namespace, 4)
    create(api, config_map(namespace, "c002"))

    command = [*MANAGE, "restore", "cm/owner", "-n", namespace, "--objects-per-commit=2"]
    result = subprocess.run(
        command, env=environment({"KUBECONFIG": str(server.kubeconfig)}), capture_output=True, text=True, timeout=120
    )

    assert result.returncode == 1
    assert "Finished: 4 of 5 done, 1 failed" in result.stderr
    assert "configmap/c002 failed" in result.stdout
    assert len(shape(api, namespace)) == 5


def test_it_has_the_grants_of_whoever_asked_and_others_cannot_follow_it(api, namespace):
    ann, bob = ({"Impersonate-User": name} for name in ("ann", "bob"))
    owner = create(api, config_map(namespace, "owner"))
    owned = {"ownerReferences": [reference_to(owner)]}
    create(api, config_map(namespace, "plain", **owned))
    api.must("POST", f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": "key", **owned}})
    roles = f"{RBAC}/namespaces/{namespace}/roles"
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]
    api.must("POST", roles, {"metadata": {"name": "ann"}, "rules": rules})
    binding = {"roleRef": {"kind": "Role", "name": "ann"}, "subjects": [{"kind": "User", "name": "ann"}]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", {"metadata": {"name": "ann"}, **binding})
    delete(api, path_of(owner))

    unseen = restore(api, "configmaps", "owner", namespace, ann, objectsPerCommit=2)
    rules.append({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "history"]})
    api.must("PATCH", f"{roles}/ann", {"rules": rules})
    asked = begin(api, "configmaps", "owner", namespace, ann)
    reply = outcome(api, asked)

    assert unseen.code == 403
    assert list(failures(reply)) == ["key"]
    assert "ann" in failures(reply)["key"]
    assert not reply["complete"]
    assert sorted(shape(api, namespace)) == ["owner", "plain"]
    assert [api.post(f"{RESTORES}/progress", asked, who).code for who in (ann, bob)] == [200, 404]


@contextmanager
def held_at(api, namespace, name, folder):
    """A webhook holds the create of this object until the block ends, so the restore is known to be halfway."""
    reached, released = threading.Event(), threading.Event()

    def answer(review):
        if review["request"]["name"] == name:
            reached.set()
            released.wait()
        return review | {"request": None, "response": {"uid": review["request"]["uid"], "allowed": True}}

    with WebhookServer(folder, answer) as server:
        webhook = {
            "name": "hold.example.com",
            "clientConfig": server.client_config,
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}
            ],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "timeoutSeconds": 30,
        }
        api.must("POST", WEBHOOKS, {"metadata": {"name": namespace}, "webhooks": [webhook]})
        try:
            yield reached, released
        finally:
            released.set()


def test_deleting_the_object_again_stops_it(api, namespace, tmp_path):
    deleted_family(api, namespace, 5)
    with held_at(api, namespace, "c002", tmp_path) as (reached, released):
        asked = begin(api, "configmaps", "owner", namespace, per_commit=1)
        eventually(reached.is_set)

        again = begin(api, "configmaps", "owner", namespace)
        api.must("DELETE", f"/api/v1/namespaces/{namespace}/configmaps/owner")
        released.set()
        reply = outcome(api, asked)
    api.must("DELETE", f"{WEBHOOKS}/{namespace}")

    assert again == asked
    assert "deleted again" in reply["operation"]["message"]
    assert shape(api, namespace) == {}


@pytest.mark.slow
def test_it_waits_for_a_webhook_that_is_down(api, namespace, tmp_path):
    before = deleted_family(api, namespace, 5)
    with held_at(api, namespace, "c002", tmp_path) as (reached, _):
        asked = begin(api, "configmaps", "owner", namespace, per_commit=1)
        eventually(reached.is_set)
        api.must("PATCH", f"{WEBHOOKS}/{namespace}", {"webhooks": [untrusting(api, namespace)]})

    eventually(lambda: "hold.example.com" in progress(api, asked)["operation"]["message"])
    api.must("DELETE", f"{WEBHOOKS}/{namespace}")

    assert outcome(api, asked)["complete"]
    assert shape(api, namespace) == before


def untrusting(api, name):
    """The webhook without its authority, so that every call to it fails."""
    [webhook] = api.must("GET", f"{WEBHOOKS}/{name}")["webhooks"]
    del webhook["clientConfig"]["caBundle"]
    return webhook


@pytest.mark.slow
def test_it_resumes_after_a_kill_and_reports_history_that_was_dropped_meanwhile(start_server, database_env, tmp_path):
    server = start_server(env=database_env)
    api, namespace = server.api, server.api.create_namespace()
    before = deleted_family(api, namespace, 6)
    last = {"apiVersion": "v1", "resource": "configmaps", "namespace": namespace, "name": "c005"}
    with held_at(api, namespace, "c002", tmp_path) as (reached, released):
        asked = begin(api, "configmaps", "owner", namespace, per_commit=1)
        eventually(reached.is_set)
        api.must("POST", RESTORES.replace("restores", "purges"), last)

        server.kill()
        released.set()
        if not database_env:  # as if the kill had come between a step's commit and the record of it
            with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database, database:
                database.execute("UPDATE controlplane_restoreitem SET stage = 0 WHERE position = 2")
                database.execute("UPDATE controlplane_restore SET done = done - 1")
        server.start()
        reply = outcome(server.api, asked)

    del before["c005"]
    assert shape(server.api, namespace) == before
    assert (reply["operation"]["done"], reply["complete"]) == (6, False)
    assert "beyond retention" in failures(reply)["c005"]

"""What protection costs, and how it stands up to races, while many other objects are protected."""

import json
import pickle
import uuid
from contextlib import contextmanager

import pytest

from tests.controllers.definitions import definition, establish, widget
from tests.controllers.objects import names, path, reference, wait_until_gone
from tests.support.server import Server
from tests.support.waiting import eventually

ANNOTATION = "controlplane.internal/protected"
PROTECTED = {"annotations": {ANNOTATION: "true"}}
LIFT = {"metadata": {"annotations": {ANNOTATION: None}}}
ELSEWHERE = "elsewhere"
BYSTANDERS = 10  # more than a delete looks at one by one


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    env = {"STATEMENTS": str(folder / "statements")}
    if request.param == "postgresql":
        env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    extensions = ("--extension", "tests.storage.recorder", "--extension", "tests.lifecycle.meanwhile")
    with Server(folder, *extensions, "--disable-admission-plugins", "DeletionProtection", env=env) as running:
        running.statements = folder / "statements"
        running.api.must("POST", "/api/v1/namespaces", {"metadata": {"name": ELSEWHERE}})
        owner = make(running.api, ELSEWHERE, "owner")
        for n in range(BYSTANDERS):
            make(running.api, ELSEWHERE, f"bystander{n}", owner, **PROTECTED)
        yield running


def make(api, namespace, name, *owners, **metadata):
    metadata |= {"name": name, "ownerReferences": [reference(owner) for owner in owners]}
    return api.must("POST", path(namespace, "configmaps"), {"metadata": metadata})


def lost_owner():
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "lost", "uid": str(uuid.uuid4())}}


def settle(api):
    eventually(lambda: api.must("POST", "/settle?wait=20s")["state"] == "Settled")


@contextmanager
def reading_nothing_named(server, *texts):
    """Neither the requests in the block nor the controllers' work for them ask the database about such objects."""
    settle(server.api)
    start = server.statements.stat().st_size
    yield
    settle(server.api)
    with server.statements.open("rb") as recorded:
        recorded.seek(start)
        parameters = []
        while recorded.peek():
            parameters += pickle.load(recorded)[1]
    assert parameters
    assert not [each for each in parameters if isinstance(each, str) and any(text in each for text in texts)]


def write(namespace, name, owner=None, **metadata):
    return {"metadata": {"namespace": namespace, "name": name, **metadata}} | ({"owner": owner} if owner else {})


def delete_during(server, location, *writes):
    """The reply's code, and the number of attempts that got past the check against protection."""
    obj = server.api.must("PATCH", location, {"metadata": {"annotations": {"meanwhile": json.dumps(writes)}}})
    code = server.api.delete(location).code
    return code, (server.data_dir / f"{obj['metadata']['uid']}.attempts").stat().st_size


@pytest.fixture(params=["namespace", "definition", "owner"])
def target(request, api, namespace):
    """The path of something to delete, which would take the ConfigMap `child` with it."""
    if request.param == "namespace":
        make(api, namespace, "child")
        return f"/api/v1/namespaces/{namespace}"
    if request.param == "owner":
        make(api, namespace, "child", make(api, namespace, "top"))
        return path(namespace, "configmaps", "top")
    group = f"{namespace}.example.com"
    location = establish(api, definition(group))
    make(api, namespace, "child", api.must("POST", path(namespace, "widgets", group=group), widget(group)))
    return location


def test_a_delete_reads_no_protected_object_that_is_out_of_its_reach(server, api, target):
    with reading_nothing_named(server, "bystander"):
        api.must("DELETE", f"{target}?dryRun=All")


def test_a_collection_delete_reads_no_protected_object_that_is_out_of_its_reach(server, api, namespace):
    make(api, namespace, "child", make(api, namespace, "top"))
    with reading_nothing_named(server, "bystander"):
        api.must("DELETE", path(namespace, "configmaps"))


def test_a_collection_is_refused_for_what_lies_below_any_of_its_items(api, namespace):
    owners = [make(api, namespace, f"item{n:02}", labels={"doomed": "yes"}) for n in range(66)]
    make(api, namespace, "vault", owners[-2], owners[-1], **PROTECTED)
    reply = api.delete(f"{path(namespace, 'configmaps')}?labelSelector=doomed")
    assert (reply.code, '"vault"' in reply.body["message"]) == (403, True)
    assert len(names(api, f"{path(namespace, 'configmaps')}?labelSelector=doomed")) == len(owners)


def test_a_delete_is_refused_for_one_protected_dependent_among_many_that_stay(api, namespace):
    top, keeper = make(api, namespace, "top"), make(api, namespace, "keeper")
    for n in range(BYSTANDERS):
        make(api, namespace, f"kept{n}", top, keeper, **PROTECTED)
    make(api, namespace, "vault", make(api, namespace, "middle", top), **PROTECTED)
    assert '"vault"' in api.delete(path(namespace, "configmaps", "top")).body["message"]


def test_writes_that_do_not_bear_on_a_delete_cost_it_no_second_attempt(server, namespace, target):
    unrelated = write(ELSEWHERE, "bystander0"), write(ELSEWHERE, f"new-{namespace}", "owner", **PROTECTED)
    assert delete_during(server, target, *unrelated, write(namespace, "child")) == (200, 1)


def test_an_update_of_a_protected_dependent_that_stays_costs_no_second_attempt(server, api, namespace):
    make(api, namespace, "vault", make(api, namespace, "top"), make(api, namespace, "keeper"), **PROTECTED)
    assert delete_during(server, path(namespace, "configmaps", "top"), write(namespace, "vault")) == (200, 1)


def test_a_delete_is_refused_if_a_protected_dependent_loses_its_other_owner_meanwhile(server, api, namespace):
    make(api, namespace, "vault", make(api, namespace, "top"), make(api, namespace, "keeper"), **PROTECTED)
    assert delete_during(server, path(namespace, "configmaps", "top"), write(namespace, "vault", "top")) == (403, 1)


def test_a_delete_is_refused_if_a_new_branch_below_it_is_protected_meanwhile(server, namespace, target):
    branch = write(namespace, "middle", "child"), write(namespace, "vault", "middle", **PROTECTED)
    assert delete_during(server, target, *branch) == (403, 1)


def test_a_delete_follows_owner_references_that_its_own_transaction_has_staged(api, namespace):
    top, location = make(api, namespace, "top"), path(namespace, "configmaps", "top")
    make(api, namespace, "vault", make(api, namespace, "middle"), **PROTECTED)
    adoption = {"metadata": {"name": "middle", "ownerReferences": [reference(top)]}}
    api.must("PATCH", location, {"metadata": {"annotations": {"beforehand": json.dumps(adoption)}}})
    assert '"vault"' in api.delete(location).body["message"]


def test_a_delete_reaches_through_an_owned_namespace_and_ends_in_a_cycle(api, namespace):
    roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
    role = api.must("POST", roles, {"metadata": {"name": namespace}})
    owned = api.must("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"ownerReferences": [reference(role)]}})
    api.must("PATCH", f"{roles}/{namespace}", {"metadata": {"ownerReferences": [reference(owned)]}})
    make(api, namespace, "vault", **PROTECTED)
    assert '"vault"' in api.delete(f"{roles}/{namespace}").body["message"]


@pytest.mark.parametrize(
    "release",
    [
        pytest.param(LIFT, id="lifted"),
        pytest.param({"metadata": {"ownerReferences": None}}, id="detached"),
        pytest.param({"metadata": LIFT["metadata"] | {"ownerReferences": None}}, id="both"),
    ],
)
def test_the_collector_resumes_with_only_what_a_protection_held_back(server, api, namespace, release):
    maps, lost, top = path(namespace, "configmaps"), lost_owner(), make(api, namespace, "top")
    make(api, namespace, "vault", make(api, namespace, "middle", top), labels={ANNOTATION: "true"}, **PROTECTED)
    make(api, namespace, "sibling", lost, **PROTECTED)
    api.must("PATCH", f"{maps}/top", {"metadata": {"ownerReferences": [reference(lost)]}})

    with reading_nothing_named(server, "bystander", "sibling"):
        assert {"top", "middle"} <= set(names(api, maps))
        api.must("PATCH", f"{maps}/vault", release)
        wait_until_gone(api, f"{maps}/middle")
    assert (api.get(f"{maps}/vault").code == 404) == (release is LIFT)

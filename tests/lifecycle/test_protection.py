import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api
from tests.support.waiting import eventually

ANNOTATION = "controlplane.internal/protected"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def marked(value="true", **metadata):
    return {"metadata": {"annotations": {ANNOTATION: value}, **metadata}}


def references(*owners):
    return [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": each["metadata"]["name"], "uid": each["metadata"]["uid"]}
        for each in owners
    ]


@pytest.fixture
def maps(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


@pytest.fixture
def make(api, maps):
    def create(name, *owners, protected=False, **metadata):
        metadata |= {"name": name, "ownerReferences": references(*owners)}
        return api.must("POST", maps, marked(**metadata) if protected else {"metadata": metadata})

    return create


def names(api, path):
    return {item["metadata"]["name"] for item in api.must("GET", path)["items"]} - {"kube-root-ca.crt"}


def refused(reply):
    assert reply.code == 403, reply.body
    return reply.body["message"]


def holder_of(api, namespace, role, kind="ClusterRole"):
    user = f"{namespace}-{role}"
    binding = {
        "metadata": {"name": role},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "User", "name": user}],
    }
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", binding)
    return {"Impersonate-User": user}


def test_no_delete_takes_a_protected_object_until_it_is_released(api, namespace, maps, make):
    make("a-plain")
    make("vault", make("middle", make("top")), protected=True)

    assert ANNOTATION in refused(api.delete(f"{maps}/vault"))
    for path in (maps, f"{maps}/top", f"{maps}/top?propagationPolicy=Foreground", f"/api/v1/namespaces/{namespace}"):
        assert '"vault"' in refused(api.delete(path))
    assert names(api, maps) == {"a-plain", "top", "middle", "vault"}

    api.must("PATCH", f"{maps}/vault", marked(None))
    api.must("DELETE", f"{maps}/top")
    eventually(lambda: names(api, maps) == {"a-plain"})


def test_an_owner_may_go_if_it_orphans_or_another_owner_stays(api, maps, make):
    make("vault", make("first"), make("second"), protected=True)
    api.must("DELETE", f"{maps}/first")
    refused(api.delete(f"{maps}/second"))
    api.must("DELETE", f"{maps}/second?propagationPolicy=Orphan")
    eventually(lambda: names(api, maps) == {"vault"})


def test_the_collector_reports_what_it_may_not_delete_and_goes_on_once_it_may(api, namespace, maps, make):
    make("vault", make("middle"), protected=True)
    lost = references({"metadata": {"name": "lost", "uid": str(uuid.uuid4())}})
    reply = api.patch(f"{maps}/middle", {"metadata": {"ownerReferences": lost}})
    assert "vault" in reply.headers["Warning"]

    eventually(
        lambda: api.must("GET", f"/api/v1/namespaces/{namespace}/events?fieldSelector=reason=DeletionProtected")[
            "items"
        ]
    )
    assert names(api, maps) == {"middle", "vault"}
    api.must("PATCH", f"{maps}/vault", marked("false"))
    eventually(lambda: not names(api, maps))


def test_it_is_too_late_to_protect_what_is_being_deleted(api, maps, make):
    make("child", make("held", finalizers=["example.com/hold"]))
    api.must("DELETE", f"{maps}/held")
    for name in ("held", "child"):
        assert "too late" in refused(api.patch(f"{maps}/{name}", marked()))


def test_protecting_and_deleting_an_owner_never_both_succeed(server, api, maps, make):
    make("bystander", make("its-owner"), protected=True)
    with Api(server.kubeconfig) as other, ThreadPoolExecutor(1) as pool:
        for turn in range(10):
            make(f"leaf{turn}", make(f"middle{turn}", make(f"top{turn}")))
            deletion = pool.submit(other.delete, f"{maps}/top{turn}")
            codes = [api.patch(f"{maps}/leaf{turn}", marked()).code, deletion.result().code]
            assert codes in ([200, 403], [403, 200], [404, 200])


def test_only_the_verb_protect_changes_the_annotation(api, namespace, maps, make):
    editor, admin = holder_of(api, namespace, "edit"), holder_of(api, namespace, "admin")
    assert "cannot protect" in refused(api.post(maps, marked(name="vault"), editor))
    assert api.post(maps, marked(name="vault"), admin).code == 201
    assert "cannot protect" in refused(api.patch(f"{maps}/vault", marked(None), editor))
    assert api.patch(f"{maps}/vault", {"data": {"a": "b"}}, editor).code == 200
    assert [api.patch(f"{maps}/vault", marked(value), admin).code for value in ("True", "yes", "")] == [422] * 3


def test_subresources_are_no_way_round_and_hidden_objects_stay_unnamed(api, namespace, maps, make):
    pods, top = f"/api/v1/namespaces/{namespace}/pods", make("top")
    spec = {"spec": {"containers": [{"name": "main", "image": "app"}]}}
    api.must("POST", pods, marked(name="vault", ownerReferences=references(top)) | spec)
    rule = {"apiGroups": [""], "resources": ["configmaps", "pods/status", "pods/binding"], "verbs": ["*"]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": "narrow"}, "rules": [rule]})
    user = holder_of(api, namespace, "narrow", "Role")

    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "vault"}}
    assert "protected" in refused(api.post(f"{pods}/vault/eviction", eviction))
    assert "cannot protect" in refused(api.patch(f"{pods}/vault/status", marked(None), user))
    binding = marked("false", name="vault") | {"target": {"name": "node"}}
    assert "cannot protect" in refused(api.post(f"{pods}/vault/binding", binding, user))
    assert "vault" not in refused(api.delete(f"{maps}/top", headers=user))


def test_a_definition_stays_while_one_of_its_objects_is_protected(api, namespace):
    group = f"{namespace}.example.com"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Cluster", "names": {"plural": "safes", "kind": "Safe"}, "versions": [version]}
    api.must("POST", DEFINITIONS, {"metadata": {"name": f"safes.{group}"}, "spec": spec})
    safes, safe = f"/apis/{group}/v1/safes", marked(name="vault") | {"apiVersion": f"{group}/v1", "kind": "Safe"}
    eventually(lambda: api.post(safes, safe).code == 201)

    assert '"vault"' in refused(api.delete(f"{DEFINITIONS}/safes.{group}"))
    api.must("PATCH", f"{safes}/vault", marked(None))
    api.must("DELETE", f"{DEFINITIONS}/safes.{group}")
    eventually(lambda: api.get(f"{DEFINITIONS}/safes.{group}").code == 404)

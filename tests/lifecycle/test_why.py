import os
import subprocess

import pytest

from tests.support.server import MANAGE, environment
from tests.support.waiting import eventually

EXPLANATIONS = "/apis/controlplane.internal/v1/explanations"
HOLD = "example.com/hold"
FOREGROUND = {"propagationPolicy": "Foreground"}


class Scene:
    def __init__(self, api, namespace):
        self.api, self.namespace, self.path = api, namespace, f"/api/v1/namespaces/{namespace}"

    def create(self, resource, name, spec=None, **metadata):
        body = {"metadata": {"name": name, **metadata}} | ({"spec": spec} if spec else {})
        return self.api.must("POST", f"{self.path}/{resource}", body)

    def claim_held_by(self, *pods):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        self.create("persistentvolumeclaims", "data", spec)
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        for name in pods:
            spec = {"nodeName": "nowhere", "containers": [{"name": "c", "image": "i"}], "volumes": volumes}
            self.create("pods", name, spec)
        self.delete("persistentvolumeclaims/data")

    def delete(self, path, options=None):
        self.api.must("DELETE", f"{self.path}/{path}", options)

    def ask(self, resource, name, user=None):
        asked = {"apiVersion": "v1", "resource": resource, "namespace": self.namespace, "name": name}
        return self.api.post(EXPLANATIONS, asked, {"Impersonate-User": user})

    def why(self, resource, name, user=None):
        """Every node of the tree, from the top down."""
        reply = self.ask(resource, name, user)
        assert reply.code == 200, reply.raw
        found = list(nodes(reply.body))
        assert all(node["causes"] or node["release"]["advice"] for node in found)
        return found

    def let_read(self, user, resource, *names):
        rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.namespace}"
        rules = [{"apiGroups": [""], "resources": [resource], "verbs": ["get"], "resourceNames": names}]
        name = f"{user}-{resource}"
        self.api.must("POST", f"{rbac}/roles", {"metadata": {"name": name}, "rules": rules})
        binding = {"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": user}]}
        self.api.must("POST", f"{rbac}/rolebindings", {"metadata": {"name": name}, **binding})


def nodes(node):
    yield node
    for cause in node["causes"]:
        yield from nodes(cause)


def reasons(found):
    return [node["reason"] for node in found]


def blocking(owner):
    identity = {name: owner["metadata"][name] for name in ("name", "uid")}
    return [{"apiVersion": "v1", "kind": "ConfigMap", **identity, "blockOwnerDeletion": True}]


@pytest.fixture
def scene(api, namespace):
    return Scene(api, namespace)


def test_command_follows_a_claim_to_its_pod_and_prints_what_releases_it(scene, server, kubectl):
    scene.claim_held_by("web")
    scene.delete("pods/web")

    command = [*MANAGE, "why", "pvc/data", "-n", scene.namespace]
    env = environment({"KUBECONFIG": os.fspath(server.kubeconfig)})
    printed = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    assert "└─ pod/web is being deleted" in printed
    assert "there is no such node" in printed
    kubectl(*printed.splitlines()[-1].split()[1:])
    eventually(lambda: reasons(scene.why("persistentvolumeclaims", "data")) == ["Gone"])


def test_held_claim_gets_one_event_for_each_set_of_pods(scene, api):
    def events():
        items = api.must("GET", f"{scene.path}/events?fieldSelector=reason=ClaimInUse")["items"]
        return {each["message"].rpartition(": ")[2]: each["count"] for each in items}

    scene.claim_held_by("a", "b")
    eventually(lambda: events() == {"a, b": 1})
    api.must("PATCH", f"{scene.path}/persistentvolumeclaims/data", {"metadata": {"labels": {"looked": "again"}}})
    scene.delete("pods/a", {"gracePeriodSeconds": 0})

    eventually(lambda: events() == {"a, b": 1, "b": 1})


def test_namespace_is_explained_by_an_unknown_finalizer_and_who_added_it(scene, api):
    scene.create("configmaps", "stuck")
    as_ada = {"Impersonate-User": "ada", "Impersonate-Group": "system:masters"}
    api.patch(f"{scene.path}/configmaps/stuck", {"metadata": {"finalizers": [HOLD]}}, as_ada)
    api.must("DELETE", scene.path)

    expected = ["Terminating", "Finalizer", "Terminating", "UnknownFinalizer"]
    eventually(lambda: reasons(scene.why("namespaces", scene.namespace)) == expected)
    assert 'the user "ada" added it' in scene.why("namespaces", scene.namespace)[-1]["message"]


def test_reader_without_history_learns_only_the_field_manager(scene):
    scene.create("configmaps", "stuck", finalizers=[HOLD])
    scene.delete("configmaps/stuck")
    scene.let_read("bob", "configmaps")

    assert 'the field manager "kube-tools" added it' in scene.why("configmaps", "stuck", "bob")[-1]["message"]


def test_what_the_caller_may_not_read_is_only_counted(scene):
    scene.claim_held_by("private-a", "private-b", "shared")
    scene.let_read("bob", "pods", "shared")
    scene.let_read("bob", "persistentvolumeclaims")

    found = scene.why("persistentvolumeclaims", "data", "bob")

    assert (found[-1]["reason"], found[-1]["count"]) == ("Hidden", 2)
    assert found[2]["object"]["name"] == "shared"
    assert "private" not in str(found)
    assert [scene.ask("pods", name, "bob").code for name in ("private-a", "missing")] == [403, 403]


def test_long_list_is_summarised(scene):
    owner = scene.create("configmaps", "owner")
    for number in range(12):
        scene.create("configmaps", f"d{number}", ownerReferences=blocking(owner), finalizers=[HOLD])
    scene.delete("configmaps/owner", FOREGROUND)

    summary = scene.why("configmaps", "owner")[-1]

    assert (summary["reason"], summary["count"]) == ("More", 7)


def test_deep_chain_leaves_out_its_middle_and_reaches_the_root_cause(scene):
    link = scene.create("configmaps", "link-0")
    for number in range(1, 40):
        link = scene.create("configmaps", f"link-{number}", ownerReferences=blocking(link), finalizers=[HOLD])
    for number in reversed(range(40)):
        scene.delete(f"configmaps/link-{number}", FOREGROUND)

    found = scene.why("configmaps", "link-0")

    [chain] = [node for node in found if node["reason"] == "Chain"]
    assert (chain["count"], chain["causes"][0]["object"]["name"]) == (31, "link-39")


def test_cycle_ends(scene, api):
    first = scene.create("configmaps", "first", finalizers=[HOLD])
    scene.create("configmaps", "blocker", ownerReferences=blocking(first), finalizers=[HOLD])
    scene.delete("configmaps/first", FOREGROUND)
    api.must("PATCH", f"{scene.path}/configmaps/first", {"metadata": {"ownerReferences": blocking(first)}})

    [cycle] = [node for node in scene.why("configmaps", "first") if node["reason"] == "Cycle"]

    assert "foregroundDeletion" in cycle["release"]["command"]


def test_protected_dependent_of_an_owner_that_is_gone(scene):
    gone = {"metadata": {"name": "gone", "uid": "00000000-0000-0000-0000-000000000001"}}
    protected = {"controlplane.internal/protected": "true"}
    scene.create("configmaps", "kept", ownerReferences=blocking(gone), annotations=protected)

    assert {"Protected", "OwnerGone"} <= set(reasons(scene.why("configmaps", "kept")))
    scene.api.must("PATCH", f"{scene.path}/configmaps/kept", {"metadata": {"annotations": None}})


def test_budget_that_would_refuse_an_eviction_is_named_only_to_its_readers(scene, api):
    scene.create("pods", "web", {"containers": [{"name": "c", "image": "i"}]})
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    api.must("PATCH", f"{scene.path}/pods/web/status", {"status": status})
    budget = {"metadata": {"name": "keep-one"}, "spec": {"minAvailable": 1, "selector": {}}}
    api.must("POST", f"/apis/policy/v1/namespaces/{scene.namespace}/poddisruptionbudgets", budget)
    scene.let_read("bob", "pods")

    assert 'would be refused: budget "keep-one"' in scene.why("pods", "web")[-1]["message"]
    assert "keep-one" not in str(scene.why("pods", "web", "bob"))


def test_failing_collector_is_reported_with_its_last_error(scene, api):
    gone = {"metadata": {"name": "gone", "uid": "00000000-0000-0000-0000-000000000002"}}
    policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["DELETE"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false", "message": "not today"}],
    }
    binding = {"policyName": scene.namespace, "validationActions": ["Deny"]}
    try:
        api.must("POST", f"{policies}ies", {"metadata": {"name": scene.namespace}, "spec": policy})
        api.must("POST", f"{policies}ybindings", {"metadata": {"name": scene.namespace}, "spec": binding})
        scene.create("configmaps", "left", ownerReferences=blocking(gone))

        eventually(lambda: "not today" in scene.why("configmaps", "left")[-1]["message"])
    finally:
        api.delete(f"{policies}ybindings/{scene.namespace}")
        api.delete(f"{policies}ies/{scene.namespace}")

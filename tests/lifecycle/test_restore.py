"""Restoring what a deletion took, and returning to a revision."""

import subprocess
import sys

import pytest

from tests.clients.test_helm import CHART
from tests.lifecycle import graphs
from tests.lifecycle.graphs import claim, collection_of, config_map, path_of, reference_to, settle
from tests.support.programs import require
from tests.support.server import Server
from tests.support.waiting import eventually

RESTORES = "/apis/controlplane.internal/v1/restores"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
POLICIES = ("Background", "Foreground", "Orphan")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--workers", "1") as own:
        yield own


def restore(api, resource, name, namespace="", headers=None, **more):
    asked = {"apiVersion": "v1", "resource": resource, "namespace": namespace, "name": name, **more}
    return api.post(RESTORES, asked, headers)


def restored(*arguments, **more):
    reply = restore(*arguments, **more)
    assert reply.code == 200, reply.body
    return reply.body


def actions(reply):
    return {each["name"]: each["action"] for each in reply["objects"]}


def create(api, obj):
    return api.must("POST", collection_of(obj), obj)


def delete(api, path, policy="Background"):
    api.must("DELETE", path, {"propagationPolicy": policy})
    settle(api)


def contents(api, namespace):
    lists = {kind: api.must("GET", f"/api/v1/namespaces/{namespace}/{each}") for kind, each in graphs.PLURALS.items()}
    return [item | {"kind": kind} for kind, found in lists.items() for item in found["items"]]


def shape(api, namespace):
    """The graph, with each owner's uid replaced by the name of the object that has it."""
    objects = contents(api, namespace)
    names = {obj["metadata"]["uid"]: obj["metadata"]["name"] for obj in objects}
    return {
        obj["metadata"]["name"]: (
            [each | {"uid": names.get(each["uid"])} for each in obj["metadata"].get("ownerReferences", ())],
            [obj["metadata"].get(name) for name in ("finalizers", "deletionTimestamp", "labels")],
            [obj.get(name) for name in ("kind", "spec", "data")],
        )
        for obj in objects
    }


def release_everything(api, namespace):
    """Stand in for the kubelet and for the finalizer's owner. A claim that a surviving pod holds is let go too."""
    while held := [obj for obj in contents(api, namespace) if "deletionTimestamp" in obj["metadata"]]:
        for obj in held:
            kept = [each for each in obj["metadata"].get("finalizers", ()) if "/" not in each]
            api.patch(path_of(obj), {"metadata": {"finalizers": kept}})
            if obj["metadata"].get("deletionGracePeriodSeconds"):
                api.delete(path_of(obj), {"gracePeriodSeconds": 0})
        settle(api)
        if [obj for obj in contents(api, namespace) if "deletionTimestamp" in obj["metadata"]] == held:
            api.patch(path_of(held[0]), {"metadata": {"finalizers": None}})  # they wait for each other
            settle(api)


@pytest.mark.parametrize("seed", range(8))
def test_restore_brings_back_the_same_graph(api, namespace, seed):
    root = graphs.build(api, namespace, seed)[0]
    settle(api)
    before, whole = shape(api, namespace), seed % 4 == 3
    delete(api, f"/api/v1/namespaces/{namespace}" if whole else path_of(root), POLICIES[seed % 4 % 3])
    release_everything(api, namespace)
    assert "o0" not in shape(api, namespace)

    reply = restored(api, "namespaces", namespace) if whole else restored(api, "configmaps", "o0", namespace)
    settle(api)

    assert reply["complete"]
    assert shape(api, namespace) == before
    assert api.must("GET", path_of(root))["metadata"]["uid"] != root["metadata"]["uid"]


def test_helm_upgrades_a_release_whose_namespace_was_deleted_and_restored(server, api, namespace, tmp_path):
    def run(*command):
        env = {"HOME": str(tmp_path), "KUBECONFIG": str(server.kubeconfig)}
        result = subprocess.run([*command, "-n", namespace], env=env, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run(require("helm"), "install", "greeter", CHART)
    delete(api, f"/api/v1/namespaces/{namespace}")
    eventually(lambda: api.get(f"/api/v1/namespaces/{namespace}").code == 404)

    printed = run(sys.executable, "manage.py", "restore", f"ns/{namespace}")
    run(require("helm"), "upgrade", "greeter", CHART, "--set=greeting=hi")

    assert "secret/sh.helm.release.v1.greeter.v1 restored" in printed
    assert api.must("GET", f"/api/v1/namespaces/{namespace}/configmaps/settings")["data"] == {"greeting": "hi"}


def test_a_deletion_under_way_and_a_taken_name_are_refused_and_a_dry_run_stores_nothing(api, namespace):
    owner = create(api, config_map(namespace, "owner"))
    metadata = {"ownerReferences": [reference_to(owner)], "finalizers": [graphs.FINALIZER]}
    held = create(api, config_map(namespace, "held", **metadata))
    delete(api, path_of(owner))

    under_way = restore(api, "configmaps", "owner", namespace)
    terminating = restore(api, "configmaps", "held", namespace)
    release_everything(api, namespace)
    dry = restored(api, "configmaps", "owner", namespace, dryRun=True)
    create(api, config_map(namespace, "held"))
    taken = restore(api, "configmaps", "owner", namespace)

    assert (under_way.code, under_way.body["reason"]) == (409, "Conflict")
    assert (taken.code, taken.body["reason"]) == (409, "AlreadyExists")
    assert all(held["metadata"]["name"] in each.body["message"] for each in (under_way, terminating, taken))
    assert actions(dry) == {"owner": "restored", "held": "restored"}
    assert graphs.FINALIZER in dry["warnings"][-1]
    assert api.get(path_of(owner)).code == 404
    assert restore(api, "configmaps", "never", namespace).code == 404


def test_part_of_a_deletion_comes_back_alone_and_is_not_collected_again(api, namespace):
    top = create(api, config_map(namespace, "top"))
    middle = create(api, config_map(namespace, "middle", ownerReferences=[reference_to(top)]))
    create(api, config_map(namespace, "sibling", ownerReferences=[reference_to(top)]))
    create(api, config_map(namespace, "leaf", ownerReferences=[reference_to(middle)]))
    delete(api, path_of(top))

    restored(api, "configmaps", "middle", namespace)
    settle(api)

    owners = {name: [each["uid"] for each in found[0]] for name, found in shape(api, namespace).items()}
    assert owners == {"middle": [], "leaf": ["middle"]}


def test_volumes_jobs_pods_and_services_follow(api, namespace):
    core, jobs = f"/api/v1/namespaces/{namespace}", f"/apis/batch/v1/namespaces/{namespace}/jobs"
    wanted = claim(namespace, "data")
    wanted["spec"]["volumeName"] = namespace
    bound = {"namespace": namespace, "name": "data", "uid": create(api, wanted)["metadata"]["uid"]}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    api.must("POST", "/api/v1/persistentvolumes", {"metadata": {"name": namespace}, "spec": spec | {"claimRef": bound}})
    api.must("PATCH", f"{path_of(wanted)}/status", {"status": {"phase": "Bound"}})
    template = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "app"}]}}
    job = api.must("POST", jobs, {"metadata": {"name": "job"}, "spec": {"template": template}})
    pod = graphs.pod(namespace, "pod", labels=job["spec"]["template"]["metadata"]["labels"])
    term = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["job-name"]}
    pod["spec"]["affinity"] = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    pod = create(api, pod)
    service = api.must("POST", f"{core}/services", {"metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}})
    delete(api, core)
    eventually(lambda: api.get(core).code == 404)
    api.must("POST", "/api/v1/namespaces/default/services", {"metadata": {"name": namespace}, "spec": service["spec"]})

    restored(api, "namespaces", namespace)

    data, job, new_pod = (api.must("GET", path) for path in (path_of(wanted), f"{jobs}/job", path_of(pod)))
    volume = api.must("GET", f"/api/v1/persistentvolumes/{namespace}")
    assert (volume["spec"]["claimRef"]["uid"], data["status"]["phase"]) == (data["metadata"]["uid"], "Bound")
    assert list(job["spec"]["selector"]["matchLabels"].values()) == [job["metadata"]["uid"]]
    assert new_pod["metadata"]["labels"] == job["spec"]["template"]["metadata"]["labels"]
    assert new_pod["spec"] == pod["spec"]
    assert api.must("GET", f"{core}/services/web")["spec"]["clusterIP"] != service["spec"]["clusterIP"]


def test_a_definition_comes_back_with_its_objects_and_their_status(api, namespace):
    group, definitions = f"{namespace}.example.com", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    spec = {"group": group, "scope": "Namespaced", "names": {"plural": "pets", "kind": "Pet"}, "versions": [version]}
    api.must("POST", definitions, {"metadata": {"name": f"pets.{group}"}, "spec": spec})
    pets = f"/apis/{group}/v1/namespaces/{namespace}/pets"
    eventually(lambda: api.get(pets).code == 200)
    api.must("POST", pets, {"apiVersion": f"{group}/v1", "kind": "Pet", "metadata": {"name": "rex"}, "spec": {"a": 1}})
    api.must("PATCH", f"{pets}/rex/status", {"status": {"fed": True}})
    delete(api, f"{definitions}/pets.{group}")
    eventually(lambda: api.get(f"{definitions}/pets.{group}").code == 404)

    for dry_run in (True, False):
        restored(
            api, "customresourcedefinitions", f"pets.{group}", apiVersion="apiextensions.k8s.io/v1", dryRun=dry_run
        )

    rex = api.must("GET", f"{pets}/rex")
    assert (rex["spec"], rex["status"]) == ({"a": 1}, {"fed": True})


def test_a_namespace_that_was_forced_out_comes_back_with_its_contents(api, namespace):
    core = f"/api/v1/namespaces/{namespace}"
    held = create(api, config_map(namespace, "held"))
    api.must("PUT", f"{core}/finalize", {"metadata": {"name": namespace}, "spec": {"finalizers": []}})
    delete(api, core)
    eventually(lambda: api.get(path_of(held)).code == 404)

    restored(api, "namespaces", namespace)

    assert api.must("GET", path_of(held))["data"] == held["data"]


def test_a_purged_part_is_reported(api, namespace):
    owner = create(api, config_map(namespace, "owner"))
    create(api, config_map(namespace, "leaked", ownerReferences=[reference_to(owner)]))
    delete(api, path_of(owner))
    leaked = {"apiVersion": "v1", "resource": "configmaps", "namespace": namespace, "name": "leaked"}
    api.must("POST", RESTORES.replace("restores", "purges"), leaked)

    reply = restored(api, "configmaps", "owner", namespace)

    assert (reply["complete"], actions(reply)) == (False, {"owner": "restored"})


def test_a_live_object_returns_to_a_revision_and_no_secret_value_is_shown(api, namespace):
    secrets = f"/api/v1/namespaces/{namespace}/secrets"
    first = api.must("POST", secrets, {"metadata": {"name": "key"}, "data": {"a": "b2xkLXZhbHVl"}})
    api.must("PATCH", f"{secrets}/key", {"metadata": {"labels": {"new": "yes"}}, "data": {"a": "bmV3"}})
    other = create(api, config_map(namespace, "other"))

    reply = restored(api, "secrets", "key", namespace, revision=int(first["metadata"]["resourceVersion"]))

    now = api.must("GET", f"{secrets}/key")
    assert actions(reply) == {"key": "reverted"}
    assert "b2xkLXZhbHVl" not in str(reply)
    assert (now["data"], now["metadata"]["uid"]) == (first["data"], first["metadata"]["uid"])
    assert "labels" not in now["metadata"]
    assert restore(api, "secrets", "key", namespace, revision=int(other["metadata"]["resourceVersion"])).code == 404


def test_a_caller_restores_only_what_they_may_see_create_and_grant(api, namespace):
    roles, ann = f"{RBAC}/namespaces/{namespace}/roles", {"Impersonate-User": "ann"}
    owner = create(api, config_map(namespace, "owner"))
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]
    api.must("POST", roles, {"metadata": {"name": "peek", "ownerReferences": [reference_to(owner)]}, "rules": rules})
    api.must("POST", roles, {"metadata": {"name": "ann"}})
    binding = {"roleRef": {"kind": "Role", "name": "ann"}, "subjects": [{"kind": "User", "name": "ann"}]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", {"metadata": {"name": "ann"}, **binding})
    delete(api, path_of(owner))

    def attempt(resources, verbs):
        api.must("PATCH", f"{roles}/ann", {"rules": [{"apiGroups": ["*"], "resources": resources, "verbs": verbs}]})
        return restore(api, "configmaps", "owner", namespace, ann)

    no_history = attempt(["*"], ["get", "create"])
    no_create = attempt(["*"], ["get", "history"])
    unseen = attempt(["configmaps"], ["*"])
    escalating = attempt(["configmaps", "roles"], ["get", "history", "create"])

    assert [each.code for each in (no_history, no_create, unseen, escalating)] == [403] * 4
    assert "peek" not in unseen.body["message"]
    assert "attempting to grant" in escalating.body["message"]
    assert api.get(path_of(owner)).code == 404
    assert attempt(["*"], ["get", "history", "create"]).code == 200

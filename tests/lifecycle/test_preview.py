import pytest

from tests.lifecycle import graphs
from tests.lifecycle.graphs import collection_of, path_of, reference_to, settle
from tests.support.server import Server

PREVIEWS = "/apis/controlplane.internal/v1/previews"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Settling waits for every controller, so no other test may keep them busy."""
    with Server(tmp_path_factory.mktemp("preview"), "--workers", "1") as own:
        yield own


def create(api, obj):
    return api.must("POST", collection_of(obj), obj)


def target(obj):
    return {"apiVersion": "v1", "resource": graphs.PLURALS[obj["kind"]], **obj["metadata"]}


def outcomes(reply):
    return {obj["name"]: group["outcome"] for group in reply["outcomes"] for obj in group["objects"]}


def reasons(reply):
    return {
        obj["name"]: [(each["type"], *(other["name"] for other in each["objects"])) for each in obj["reasons"]]
        for group in reply["outcomes"]
        for obj in group["objects"]
        if obj["reasons"]
    }


def stored(api, namespace):
    lists = {kind: api.must("GET", f"/api/v1/namespaces/{namespace}/{each}") for kind, each in graphs.PLURALS.items()}
    return {obj["metadata"]["name"]: obj | {"kind": kind} for kind, found in lists.items() for obj in found["items"]}


def terminating(objects):
    return {name for name, obj in objects.items() if "deletionTimestamp" in obj["metadata"]}


def lift_every_hold(api, namespace):
    """Returns what is left in the end."""
    while held := terminating(objects := stored(api, namespace)):
        for name in held:
            api.patch(path_of(objects[name]), {"metadata": {"finalizers": None}})
            api.delete(path_of(objects[name]), {"gracePeriodSeconds": 0})
        settle(api)
    return objects


@pytest.mark.parametrize("way", ["Background", "Foreground", "Orphan", "namespace"])
def test_preview_equals_what_the_delete_then_does(api, way):
    for seed in range(12 if way == "Foreground" else 5):
        namespace = api.create_namespace()
        root = graphs.build(api, namespace, seed)[0]
        asked, path, options = target(root), path_of(root), {"propagationPolicy": way}
        if way == "namespace":
            asked = {"apiVersion": "v1", "resource": "namespaces", "name": namespace}
            path, options = f"/api/v1/namespaces/{namespace}", {}
        before = stored(api, namespace)

        reply = api.must("POST", PREVIEWS, {"target": asked, **options})

        assert stored(api, namespace) == before
        said = outcomes(reply)

        def named(*wanted, said=said, before=before):
            return {name for name in before if said.get(name) in wanted}

        api.must("DELETE", path, options)
        settle(api)
        if reply["certain"]:
            after = stored(api, namespace)
            assert before.keys() - after.keys() == named("Deleted"), seed
            assert terminating(after) == named("Held"), seed
        left = lift_every_hold(api, namespace)
        assert before.keys() - left.keys() == named("Deleted", "Held", "Deferred"), seed
        assert {name for name in left if left[name] != before[name]} == named("Orphaned", "Kept"), seed


def test_preview_says_what_holds_or_keeps_each_object(api, namespace):
    settle(api)
    owner, other = (create(api, graphs.config_map(namespace, name)) for name in ("owner", "other"))
    owned = [reference_to(owner, blocking=True)]
    create(api, graphs.claim(namespace, "data", ownerReferences=owned))
    create(api, graphs.pod(namespace, "db", ["data"], graphs.NODE, ownerReferences=[reference_to(owner)]))
    create(api, graphs.config_map(namespace, "shared", ownerReferences=[*owned, reference_to(other)]))
    create(api, graphs.config_map(namespace, "stuck", ownerReferences=owned, finalizers=[graphs.FINALIZER]))

    reply = api.must("POST", PREVIEWS, {"target": target(owner), "propagationPolicy": "Foreground"})

    [(waits, *blockers)] = reasons(reply)["owner"]
    assert (waits, sorted(blockers)) == ("BlockingDependents", ["data", "stuck"])
    assert {name: each for name, each in reasons(reply).items() if name != "owner"} == {
        "data": [("InUse", "db")],
        "db": [("GracePeriod",)],
        "shared": [("OtherOwners", "other")],
        "stuck": [("Finalizer",)],
    }


def test_a_definition_takes_its_objects_and_their_dependents(api, namespace):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": "a.example", "scope": "Namespaced", "names": {"plural": "toys", "kind": "Toy"}}
    definition = {"metadata": {"name": "toys.a.example"}, "spec": spec | {"versions": [version]}}
    api.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    settle(api)
    for name, finalizers in (("free", []), ("stuck", [graphs.FINALIZER])):
        toy = {"apiVersion": "a.example/v1", "kind": "Toy", "metadata": {"name": name, "finalizers": finalizers}}
        toy = api.must("POST", f"/apis/a.example/v1/namespaces/{namespace}/toys", toy)
        create(api, graphs.config_map(namespace, f"of-{name}", ownerReferences=[reference_to(toy)]))
    asked = {"apiVersion": "apiextensions.k8s.io/v1", "resource": "customresourcedefinitions", "name": "toys.a.example"}

    reply = api.must("POST", PREVIEWS, {"target": asked})

    assert outcomes(reply) == {
        "toys.a.example": "Held",
        "stuck": "Held",
        "of-stuck": "Deferred",
        "free": "Deleted",
        "of-free": "Deleted",
    }
    assert reasons(reply)["toys.a.example"] == [("Contents", "stuck")]


def test_long_lists_are_cut_and_their_counts_stay_exact(api, namespace):
    last = root = create(api, graphs.config_map(namespace, "root"))
    for number in range(220):
        last = create(api, graphs.config_map(namespace, f"n{number}", ownerReferences=[reference_to(last, True)]))

    reply = api.must("POST", PREVIEWS, {"target": target(root), "propagationPolicy": "Foreground", "limit": 2})

    assert outcomes(reply) == {"root": "Deleted", "n0": "Deleted"}
    assert reply["outcomes"][0]["kinds"] == [{"apiVersion": "v1", "kind": "ConfigMap", "count": 221}]


def test_what_the_caller_may_not_read_is_only_counted(api, namespace):
    owner = create(api, graphs.config_map(namespace, "owner"))
    private = create(api, graphs.claim(namespace, "private", ownerReferences=[reference_to(owner)]))
    create(api, graphs.config_map(namespace, "below", ownerReferences=[reference_to(private)]))
    rbac, metadata = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}", {"metadata": {"name": "reader"}}
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    api.must("POST", f"{rbac}/roles", metadata | {"rules": [rule]})
    binding = {"roleRef": {"kind": "Role", "name": "reader"}, "subjects": [{"kind": "User", "name": "ann"}]}
    api.must("POST", f"{rbac}/rolebindings", metadata | binding)
    ann = {"Impersonate-User": "ann"}

    reply = api.post(PREVIEWS, {"target": target(owner)}, ann)

    assert [(each["count"], each["hidden"]) for each in reply.body["outcomes"]] == [(3, 1)]
    assert b"private" not in reply.raw
    assert reply.body["refusal"]["code"] == 403
    assert api.post(PREVIEWS, {"target": target(private)}, ann).code == 403


def test_a_drain_spends_the_budget_as_real_evictions_do(api, namespace):
    settle(api)
    api.must("POST", "/api/v1/nodes", {"metadata": {"name": "worker"}})
    pods = [create(api, graphs.pod(namespace, name, node="worker", labels={"app": "web"})) for name in "abc"]
    for pod in pods:
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        api.must("PATCH", f"{path_of(pod)}/status", {"status": status})
    create(api, graphs.pod(namespace, "static", node="worker", annotations={"kubernetes.io/config.mirror": "x"}))
    budget = {"metadata": {"name": "web"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}}
    api.must("POST", f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets", budget)
    settle(api)

    reply = api.must("POST", PREVIEWS, {"drain": "worker"})

    assert [pod["verdict"] for pod in reply["pods"]] == ["Evicted", "Refused", "Refused", "Skipped"]
    evictions = [{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}} for name in "abc"]
    codes = [api.post(f"{path_of(pod)}/eviction", each).code for pod, each in zip(pods, evictions, strict=True)]
    assert codes == [201, 429, 429]


@pytest.mark.parametrize(
    ("asked", "code"),
    [
        pytest.param({}, 422, id="nothing"),
        pytest.param({"drain": "worker", "limit": -1}, 422, id="negative-limit"),
        pytest.param({"drain": "missing"}, 404, id="no-such-node"),
        pytest.param(
            {"target": {"apiVersion": "v1", "resource": "nodes", "name": "missing"}}, 404, id="no-such-object"
        ),
    ],
)
def test_a_bad_request_is_refused(api, asked, code):
    assert api.post(PREVIEWS, asked).code == code

"""Protection and preview predict what the garbage collector does. Random graphs hold all three against each other."""

import os
import random
from dataclasses import dataclass, field
from itertools import combinations

import pytest

from tests import scripted_extension
from tests.controllers.definitions import DEFINITIONS, definition
from tests.controllers.objects import HOLD
from tests.lifecycle.graphs import reference_to, settle
from tests.support.server import Server

PREVIEWS = "/apis/controlplane.internal/v1/previews"
PROTECTED = "controlplane.internal/protected"
RBAC = "rbac.authorization.k8s.io/v1"
KINDS = {  # the API version and the resource of each; every graph has a group of its own for its widgets
    "Namespace": ("v1", "namespaces"),
    "ConfigMap": ("v1", "configmaps"),
    "ClusterRole": (RBAC, "clusterroles"),
    "CustomResourceDefinition": ("apiextensions.k8s.io/v1", "customresourcedefinitions"),
    "Widget": (None, "widgets"),
}
# For a longer search, give other bounds: DELETION_SEEDS=100:300
SEEDS = range(*map(int, os.environ.get("DELETION_SEEDS", "0:16").split(":")))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Settling waits for every controller, so no other test may keep them busy."""
    with Server(tmp_path_factory.mktemp("rules"), "--workers", "1", "--extension", "tests.scripted_extension") as own:
        yield own


@pytest.fixture(scope="module")
def removed_owner(server):
    """A reference to an object that went with its definition."""
    api = server.api
    api.must("POST", DEFINITIONS, definition("removed.example", scope="Cluster"))
    settle(api)
    owner = create(api, "Widget", "gone", api_version="removed.example/v1")
    api.must("DELETE", f"{DEFINITIONS}/widgets.removed.example")
    settle(api)
    return reference_to(owner)


def collection(api_version, kind, namespace=None):
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{KINDS[kind][1]}"


def path(obj):
    return f"{collection(obj['apiVersion'], obj['kind'], obj['metadata'].get('namespace'))}/{obj['metadata']['name']}"


def create(api, kind, name, api_version=None, **metadata):
    obj = {"apiVersion": api_version or KINDS[kind][0], "kind": kind, "metadata": {"name": name, **metadata}}
    return api.must("POST", collection(obj["apiVersion"], kind, metadata.get("namespace")), obj)


def preview(api, obj, **options):
    target = {"apiVersion": obj["apiVersion"], "resource": KINDS[obj["kind"]][1], **obj["metadata"]}
    return api.must("POST", PREVIEWS, {"target": target, "limit": 100, **options})


def protect(api, obj, value):
    api.must("PATCH", path(obj), {"metadata": {"annotations": {PROTECTED: value}}})


def owners(obj):
    return [each["uid"] for each in obj["metadata"].get("ownerReferences", ())]


def terminating(objects):
    return {name for name, obj in objects.items() if "deletionTimestamp" in obj["metadata"]}


@dataclass
class Graph:
    seed: int
    objects: dict = field(default_factory=dict)  # by name, as they were before the delete
    refused: set = field(default_factory=set)  # the objects whose protection makes the server refuse the delete

    def __post_init__(self):
        self.chance, self.namespace = random.Random(self.seed), f"g{self.seed}"
        self.group = f"{self.namespace}.example" if self.seed % 4 == 0 else None

    def __repr__(self):
        def described(obj):
            references = obj["metadata"].get("ownerReferences", ())
            names = [each["name"] + "!" * each.get("blockOwnerDeletion", False) for each in references]
            return f"{obj['kind']} {obj['metadata']['name']} of {names} {obj['metadata'].get('finalizers', '')}"

        return "\n".join(
            [f"delete {self.root['metadata']['name']} {self.options}", *map(described, self.objects.values())]
        )

    def create_containers(self, api):
        self.containers = [create(api, "Namespace", self.namespace)]
        if self.group:
            self.containers.append(api.must("POST", DEFINITIONS, definition(self.group)))

    def create_objects(self, api, removed_owner):
        chance, made = self.chance, []
        unusual = [removed_owner, removed_owner | {"kind": "Unknown", "name": "unknown", "uid": "unknown"}]
        for number in range(chance.randint(4, 8)):
            kind = chance.choice(["ConfigMap", "ConfigMap", "ClusterRole", "Widget" if self.group else "ConfigMap"])
            scope = {} if kind == "ClusterRole" else {"namespace": self.namespace}
            finalizers = chance.choice([[]] * 6 + [[HOLD], [HOLD], ["orphan"], ["foregroundDeletion"]])
            candidates = [each for each in (*made, *made, *self.containers) if scope or is_cluster_scoped(each)]
            chosen = {each["metadata"]["uid"]: each for each in chance.choices(candidates, k=chance.choice((1, 1, 2)))}
            references = [reference_to(each, chance.random() < 0.6) for each in chosen.values()]
            if chance.random() < 0.2:
                references += chance.sample(unusual, chance.randint(1, 2))
            if not scope and made and chance.random() < 0.2:  # an owner that may have a namespace, unlike this object
                references = [reference_to(chance.choice(made), chance.random() < 0.6)]
            api_version = f"{self.group}/v1" if kind == "Widget" else None
            metadata = {"ownerReferences": references if made else [], "finalizers": finalizers, **scope}
            made.append(create(api, kind, f"{self.namespace}-{number}", api_version, **metadata))
        self.root = chance.choice([made[0]] * 4 + [chance.choice(made), self.containers[0], *self.containers[1:] * 4])
        self.options = {"propagationPolicy": chance.choice(["Background"] * 2 + ["Foreground"] * 3 + ["Orphan"])}
        self.made = made

    def close_cycles(self, api):
        for position, obj in enumerate(self.made):
            if not is_cluster_scoped(obj) and self.chance.random() < 0.2:
                later = reference_to(self.chance.choice(self.made[position:]), self.chance.random() < 0.6)
                references = [*obj["metadata"].get("ownerReferences", ()), later]
                api.must("PATCH", path(obj), {"metadata": {"ownerReferences": references}})

    def among(self, everything):
        names = (each["metadata"]["name"] for each in (*self.containers, *self.made))
        return {name: everything[name] for name in names if name in everything}

    def protect_all_that_can_be(self, api):
        """Each object is protected in turn, and stays so unless the delete would then be refused."""
        for name, obj in self.objects.items():
            protect(api, obj, "true")
            reply = api.delete(path(self.root), self.options | {"dryRun": ["All"]})
            assert reply.code in (200, 202, 403), reply.body
            if reply.code == 403:
                self.refused.add(name)
                protect(api, obj, "false")

    def previewed(self, *outcomes):
        groups = (group for group in self.preview["outcomes"] if group["outcome"] in outcomes)
        return {obj["name"] for group in groups for obj in group["objects"]} & self.objects.keys()


def is_cluster_scoped(obj):
    return "namespace" not in obj["metadata"]


def stored(api, graphs):
    kinds = [(api_version, kind) for kind, (api_version, _) in KINDS.items() if api_version]
    kinds += [(f"{graph.group}/v1", "Widget") for graph in graphs if graph.group]
    return {
        obj["metadata"]["name"]: obj | {"apiVersion": api_version, "kind": kind}
        for api_version, kind in kinds
        if (reply := api.get(collection(api_version, kind))).code != 404
        for obj in reply.body["items"]
    }


def lift_every_hold(api, graphs):
    """Returns what is left in the end. A container is not forced out, since it goes once it is empty."""
    while held := terminating(objects := stored(api, graphs)):
        for obj in map(objects.get, held):
            if obj["kind"] != "CustomResourceDefinition" or "foregroundDeletion" in obj["metadata"]["finalizers"]:
                kept = [each for each in obj["metadata"].get("finalizers", ()) if each.startswith("customresource")]
                api.patch(path(obj), {"metadata": {"finalizers": kept}})
        settle(api)
        assert stored(api, graphs) != objects, f"nothing releases {held}"
    return objects


def test_protection_and_preview_agree_with_the_garbage_collector(api, removed_owner):
    graphs = [Graph(seed) for seed in SEEDS]
    for graph in graphs:
        graph.create_containers(api)
    settle(api)
    for graph in graphs:
        graph.create_objects(api, removed_owner)
        graph.close_cycles(api)
    settle(api)
    before = stored(api, graphs)
    for graph in graphs:
        graph.objects = graph.among(before)
        graph.protect_all_that_can_be(api)
        graph.preview = preview(api, graph.root, **graph.options)
        assert graph.preview["refusal"] is None, graph
        api.must("DELETE", path(graph.root), graph.options)
    settle(api)
    at_rest = stored(api, graphs)
    in_the_end = lift_every_hold(api, graphs)

    for graph in graphs:
        objects, resting, left = graph.objects, graph.among(at_rest), graph.among(in_the_end)
        gone, foreseen = objects.keys() - left.keys(), graph.previewed("Deleted", "Held", "Deferred")
        assert gone | foreseen <= graph.refused, graph
        if graph.preview["certain"]:
            assert objects.keys() - resting.keys() == graph.previewed("Deleted"), graph
            assert terminating(resting) == graph.previewed("Held"), graph
        # Only a race with an orphaning delete leaves the end in doubt.
        orphans = any("orphan" in obj["metadata"].get("finalizers", ()) for obj in objects.values())
        if graph.preview["certain"] or not (orphans or graph.options["propagationPolicy"] == "Orphan"):
            assert gone == foreseen == graph.refused, graph
            disowned = {name for name in left if owners(left[name]) != owners(objects[name])}
            assert graph.previewed("Orphaned") <= disowned <= graph.previewed("Orphaned", "Kept"), graph
    held_back = api.must("GET", "/api/v1/events?fieldSelector=reason=DeletionProtected")["items"]
    assert [each["involvedObject"]["name"] for each in held_back if each["involvedObject"]["name"] in before] == []
    assert sum(graph.preview["certain"] for graph in graphs) > len(graphs) / 2


def test_protection_warns_of_exactly_the_owners_for_which_an_object_is_collected(api, namespace, removed_owner):
    living = reference_to(create(api, "ConfigMap", "owner", namespace=namespace))
    absent, unknown = living | {"uid": "absent"}, living | {"kind": "Unknown", "uid": "unknown"}
    references = {"living": living, "absent": absent, "unknown": unknown, "removed": removed_owner}
    config_maps, warned = collection("v1", "ConfigMap", namespace), {}
    for names in (*combinations(references, 1), *combinations(references, 2)):
        metadata = {"name": "-".join(names), "ownerReferences": [references[name] for name in names]}
        reply = api.post(f"{config_maps}?dryRun=All", {"metadata": metadata | {"annotations": {PROTECTED: "true"}}})
        warned[metadata["name"]] = "only its protection keeps it" in reply.headers.get("Warning", "")
        api.must("POST", config_maps, {"metadata": metadata})
    settle(api)

    assert warned == {name: api.get(f"{config_maps}/{name}").code == 404 for name in warned}
    assert warned["removed"]


def test_an_extensions_clean_up_makes_a_preview_uncertain(api):
    api.must("POST", DEFINITIONS, scripted_extension.definition("Gadget"))
    settle(api)
    gadget = {"apiVersion": "test.dev/v1", "kind": "Gadget", "metadata": {"name": "a"}}
    api.must("POST", "/apis/test.dev/v1/namespaces/default/gadgets", gadget)
    settle(api)
    target = {"apiVersion": "test.dev/v1", "resource": "gadgets", "namespace": "default", "name": "a"}

    reply = api.must("POST", PREVIEWS, {"target": target})

    assert reply["certain"] is False
    assert 'the controller "gadgets" to clean up' in reply["outcomes"][0]["objects"][0]["reasons"][0]["message"]


def test_a_race_between_orphaning_and_collecting_makes_a_preview_uncertain(api, namespace):
    def config_map(name, *above, **metadata):
        references = [reference_to(each) for each in above]
        return create(api, "ConfigMap", name, namespace=namespace, ownerReferences=references, **metadata)

    root = config_map("root")
    config_map("shared", config_map("orphaning", root, finalizers=["orphan"]), config_map("plain", root))

    assert preview(api, root)["certain"] is False


def test_a_cluster_scoped_dependent_blocks_its_namespaced_owner(api, namespace):
    owner = create(api, "ConfigMap", "owner", namespace=namespace)
    create(api, "ClusterRole", namespace, ownerReferences=[reference_to(owner, blocking=True)])

    reply = preview(api, owner, propagationPolicy="Foreground")

    assert [group["outcome"] for group in reply["outcomes"]] == ["Held", "Kept"]


def test_a_namespace_is_previewed_explained_and_deleted_where_pods_are_not_served(start_server):
    api = start_server("--profile", "minimal", "--workers", "1").api
    namespace = create(api, "Namespace", "small")
    held = create(api, "ConfigMap", "held", namespace="small", finalizers=[HOLD])
    assert [group["outcome"] for group in preview(api, namespace)["outcomes"]][-1] == "Held"

    api.must("DELETE", path(namespace))
    settle(api)

    asked = {"apiVersion": "v1", "resource": "namespaces", "name": "small"}
    [cause] = api.must("POST", "/apis/controlplane.internal/v1/explanations", asked)["causes"]
    assert [each["object"]["name"] for each in cause["causes"]] == ["held"]
    api.must("PATCH", path(held), {"metadata": {"finalizers": None}})
    settle(api)
    assert api.get(path(namespace)).code == 404

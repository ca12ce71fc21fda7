"""Only cheap work runs on the event loop. The server counts the Python calls that each request makes there."""

import json

import pytest

from tests.scripted_extension import definition
from tests.support.server import Server
from tests.support.waiting import eventually

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
MAPS = "/api/v1/namespaces/default/configmaps"
HEAPS = "/apis/test.dev/v1/namespaces/default/heaps"
OTHER_VERSION = HEAPS.replace("/v1/", "/v2/")
MOST_CALLS = 6000  # Each costly request below would make more if it stayed on the loop.
LABEL = {"metadata": {"labels": {"a": "b"}}}
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
ITEMS = [{"n": number} for number in range(6000)]
ITEM = {"type": "object", "properties": {"n": {"type": "integer"}}}
LIST = {"type": "array", "items": ITEM}
SPEC = {
    "items": LIST,
    "lists": {"type": "array", "items": LIST},
    "filled": {"type": "array", "items": {"type": "object", "properties": {"all": LIST | {"default": ITEMS[:100]}}}},
    "replicas": {"type": "integer"},
}


def define(api, kind, spec):
    made = definition(kind)
    [version] = made["spec"]["versions"]
    version["schema"]["openAPIV3Schema"]["properties"] = {
        "spec": {"type": "object", "properties": spec},
        "status": ITEM,
    }
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.n"}
    version["subresources"] = {"status": {}, "scale": scale}
    version["additionalPrinterColumns"] = [{"name": "N", "type": "integer", "jsonPath": ".spec.items[?(@.n==-1)].n"}]
    made["spec"]["versions"].append(version | {"name": "v2", "storage": False})
    api.must("POST", DEFINITIONS, made)
    path = HEAPS.replace("heaps", made["spec"]["names"]["plural"])
    eventually(lambda: api.get(path).code == 200)
    return path


def heap(name, kind="Heap", **spec):
    return {"apiVersion": "test.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def calls(reply):
    assert reply.code < 300, reply.body
    return int(reply.headers["Calls-On-Loop"])


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    env = {"DJANGO_SETTINGS_MODULE": "tests.api.counting_settings"}
    with Server(tmp_path_factory.mktemp("counting"), env=env) as server:
        api = server.api
        define(api, "Heap", SPEC)
        for name in ("large", "doomed"):
            api.must("POST", HEAPS, heap(name, items=ITEMS, replicas=1))
        api.must("POST", HEAPS, heap("small", lists=[ITEMS[:100]]))
        for path in (HEAPS, MAPS):  # The first use of a kind imports and compiles.
            api.must("POST", path, heap("first") if path == HEAPS else {"metadata": {"name": "first"}})
            api.must("PATCH", f"{path}/first", LABEL)
        yield api


COPIES = [{"op": "copy", "from": "/spec/lists/0", "path": "/spec/lists/-"}] * 100
ALIASES = json.dumps(heap("aliased", lists="?")).replace('"?"', f"[&a {json.dumps(ITEMS[:100])}{', *a' * 100}]")
COSTLY = {
    "patch": ("PATCH", f"{HEAPS}/large", LABEL),
    "status": ("PATCH", f"{HEAPS}/large/status", {"status": {"n": 1}}),
    "scale": ("PATCH", f"{HEAPS}/large/scale", {"spec": {"replicas": 2}}),
    "delete": ("DELETE", f"{OTHER_VERSION}/doomed"),
    "table": ("GET", f"{HEAPS}/large", None, TABLE),
    "yaml": ("GET", f"{HEAPS}/large", None, {"Accept": "application/yaml"}),
    "other-version": ("GET", f"{OTHER_VERSION}/large"),
    "list": ("GET", OTHER_VERSION),
    "copies": ("PATCH", f"{HEAPS}/small", COPIES, {"Content-Type": "application/json-patch+json"}),
    "aliases": ("POST", HEAPS, ALIASES, {"Content-Type": "application/yaml"}),
    "defaults": ("POST", HEAPS, heap("filled", filled=[{}] * 100)),
}


@pytest.mark.parametrize("case", COSTLY)
def test_a_small_request_for_much_work_leaves_the_loop(api, case):
    assert calls(api.request(*COSTLY[case])) < MOST_CALLS


def test_discovery_leaves_the_loop(api):
    assert api.get("/apis/test.dev/v1").headers["Jobs-For-Threads"] == "1"


def test_rules_and_the_compiling_of_a_schema_leave_the_loop(api):
    rules = [{"rule": f"self != {number}"} for number in range(-20, 0)]
    numbers = {"type": "array", "maxItems": 100, "items": {"type": "integer", "x-kubernetes-validations": rules}}
    path = define(api, "Ruled", {"numbers": numbers, **{f"field{number}": ITEM for number in range(1000)}})

    assert calls(api.post(path, heap("a", "Ruled", numbers=list(range(100))))) < MOST_CALLS


def test_a_write_that_starts_again_on_a_thread_warns_once(api):
    reply = api.post(HEAPS, heap("warned", filled=[{}] * 100, stray=1))

    assert len(reply.headers.get_all("Warning")) == 1
    assert len(reply.body["spec"]["filled"][-1]["all"]) == 100


@pytest.mark.parametrize("path", [MAPS, HEAPS], ids=["built-in", "custom"])
def test_small_requests_need_no_thread(api, path):
    replies = [
        api.post(path, heap("quick") if path == HEAPS else {"metadata": {"name": "quick"}}),
        api.get(f"{path}/quick"),
        api.patch(f"{path}/quick", LABEL),
    ]

    assert [(reply.code, reply.headers["Jobs-For-Threads"]) for reply in replies] == [
        (201, "0"),
        (200, "0"),
        (200, "0"),
    ]

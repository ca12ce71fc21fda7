"""Lists that take several chunks: every form says the same, and nothing is missed."""

import json
import random

import pytest
import yaml

from resources.machinery import yaml_events, yaml_writer
from tests.support.api import Api

NAMES = [f"map-{n:02}" for n in range(24)]
SEARCHES = "/apis/controlplane.internal/v1/searches"
AS = "application/{};as={};g=meta.k8s.io;v=v1"


def fill(api):
    """Small and large objects by turns, 4 MB in all."""
    path = f"/api/v1/namespaces/{api.create_namespace()}/configmaps"
    for n, name in enumerate(NAMES):
        data = {"text": "é\n\n", "filler": "x" * (330_000 if n % 2 else 10)}
        api.must("POST", path, {"metadata": {"name": name, "labels": {"third": str(n % 3)}}, "data": data})
    return path


def names(items):
    return [item["metadata"]["name"] for item in items]


def read(api, path, accept="application/json"):
    with api.stream(path, {"Accept": accept}) as reply:
        assert reply.status == 200
        return yaml.load(reply.read(), yaml.CSafeLoader) if "yaml" in accept else json.load(reply)


@pytest.fixture(scope="module")
def path(server):
    with Api(server.kubeconfig) as api:
        yield (filled := fill(api))
        api.must("DELETE", filled)


@pytest.mark.parametrize(("media", "query"), [("json", ""), ("json", "pretty=true"), ("yaml", "")])
def test_every_form_of_a_long_list_holds_the_same_objects(api, path, media, query):
    whole = api.must("GET", path)["items"]
    metadata = [item["metadata"] for item in whole]

    assert names(whole) == NAMES
    assert read(api, f"{path}?{query}", f"application/{media}")["items"] == whole
    partial = read(api, f"{path}?{query}", AS.format(media, "PartialObjectMetadataList"))
    assert [item["metadata"] for item in partial["items"]] == metadata
    table = read(api, f"{path}?{query}&includeObject=Object", AS.format(media, "Table"))
    assert [row["object"]["data"] for row in table["rows"]] == [item["data"] for item in whole]


def test_large_pages_watches_and_deletions_miss_nothing(start_server, database_env):
    api = start_server(env=database_env).api
    path = fill(api)
    first = api.must("GET", f"{path}?limit=21")
    since = first["metadata"]["resourceVersion"]
    exact = f"{path}?resourceVersion={since}&resourceVersionMatch=Exact"

    assert (names(first["items"]), first["metadata"]["remainingItemCount"]) == (NAMES[:21], 3)
    assert names(api.must("DELETE", path)["items"]) == NAMES
    assert api.must("GET", path)["items"] == []
    assert names(api.must("GET", f"{path}?limit=21&continue={first['metadata']['continue']}")["items"]) == NAMES[21:]
    assert names(api.must("GET", f"{exact}&labelSelector=third%3D1")["items"]) == NAMES[1::3]
    with api.watch(f"{path}?watch=true&resourceVersion={since}") as events:
        assert names(next(events)["object"] for _ in NAMES) == NAMES


def test_a_search_for_large_objects_ends_its_pages_early(api, namespace):
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    for name in NAMES[:11]:
        api.must("POST", path, {"metadata": {"name": name, "labels": {"a": "b"}}, "data": {"a": "x" * 1_000_000}})
    asked = {"apiVersion": "v1", "resource": "configmaps", "namespace": namespace, "labelSelector": "a=b"}

    first = api.must("POST", SEARCHES, asked)
    second = api.must("POST", SEARCHES, asked | {"continue": first["continue"]})
    api.must("DELETE", path)

    assert (names(first["items"]), names(second["items"])) == (NAMES[:9], NAMES[9:11])


@pytest.mark.parametrize("selector", ["", "third", "third%3D1"])
def test_a_watch_sends_its_initial_events_in_small_pieces(api, path, selector):
    """Each HTTP chunk that ends with a line is the end of what the server held at once."""
    wanted, sizes, held = NAMES[1::3] if "1" in selector else NAMES, [], b""
    with api.stream(f"{path}?watch=true&labelSelector={selector}") as reply:
        while len(sizes) < 100 and wanted[-1].encode() not in held:
            held = b""
            while not held.endswith(b"\n"):
                held += reply.fp.read(int(reply.fp.readline(), 16) + 2)[:-2]
            sizes.append(len(held))

    assert 330_000 < max(sizes) < 700_000


def test_yaml_is_written_as_libyaml_writes_it():
    chance = random.Random(0)
    words = [*"a1 :#-.'\"\\\n\n\t\r\x85\u2028é{,?", "...", "---", "true", "1e3", "2026-01-01T00:00:00Z", "k" * 127]

    def text():
        return "".join(chance.choices(words, k=chance.randrange(4)))

    def value(depth):
        size = range(chance.randrange(4))
        if (kind := chance.randrange(5 if depth else 3)) < 3:
            return text() if kind else chance.choice([None, True, 0, 1.5])
        return [value(depth - 1) for _ in size] if kind == 3 else {text(): value(depth - 1) for _ in size}

    for document in ({"a": value(4), "b": [value(3)]} for _ in range(3000)):
        assert yaml_writer.write(document).decode() == yaml_events.emit(document)


def test_a_tables_rows_show_what_each_object_alone_shows(api, namespace):
    """A list parses only the fields that the columns declare, and a get parses all."""
    pods, table = f"/api/v1/namespaces/{namespace}/pods", AS.format("json", "Table")
    containers = [{"name": name, "image": "app:1"} for name in ("a", "b")]
    spec = {"containers": containers, "nodeName": "n", "readinessGates": [{"conditionType": "example.com/open"}]}
    spec["initContainers"] = [{"name": "side", "image": "app:1", "restartPolicy": "Always"}]
    up = {"ready": True, "started": True, "restartCount": 2, "state": {"running": {}}}
    status = {"podIP": "10.0.0.1", "containerStatuses": [up | {"name": "a"}]}
    status |= {"initContainerStatuses": [up | {"name": "side"}], "phase": "Running"}
    for name in ("leaving", "running"):
        api.must("POST", pods, {"metadata": {"name": name}, "spec": spec})
        api.must("PATCH", f"{pods}/{name}/status", {"status": status})
    api.must("DELETE", f"{pods}/leaving")

    def without_age(rows):
        return [(row["cells"][:4], row["cells"][5:], row["object"]) for row in rows]

    listed = without_age(read(api, pods, table)["rows"])

    assert listed == without_age(read(api, f"{pods}/{name}", table)["rows"][0] for name in ("leaving", "running"))
    assert listed[0][:2] == (["leaving", "2/3", "Terminating", "4"], ["10.0.0.1", "n", "<none>", "0/1"])

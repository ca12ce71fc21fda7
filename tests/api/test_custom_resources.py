"""What a change of definition means for several workers and for open watches."""

from contextlib import ExitStack

import pytest

from tests.support.api import Api
from tests.support.waiting import eventually

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
JSON_PATCH = {"Content-Type": "application/json-patch+json"}
SIZE = "/spec/versions/0/schema/openAPIV3Schema/properties/size"


class Widgets:
    def __init__(self, api, namespace):
        self.api, self.group = api, f"{namespace}.example.com"
        self.definition = f"{DEFINITIONS}/widgets.{self.group}"
        self.path = f"/apis/{self.group}/v1/namespaces/{namespace}/widgets"
        properties = {"size": {"type": "integer"}, "items": {"type": "array", "items": {"type": "string"}}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": properties}}
        spec = {
            "group": self.group,
            "scope": "Namespaced",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        api.must("POST", DEFINITIONS, {"metadata": {"name": f"widgets.{self.group}"}, "spec": spec})
        eventually(lambda: api.get(self.path).code == 200)

    def new(self, name, **fields):
        return {"apiVersion": f"{self.group}/v1", "kind": "Widget", "metadata": {"name": name}, **fields}

    def constrain_size(self, keyword, value):
        operation = {"op": "add", "path": f"{SIZE}/{keyword}", "value": value}
        assert self.api.patch(self.definition, [operation], JSON_PATCH).code == 200


@pytest.fixture
def widgets(api, namespace):
    return Widgets(api, namespace)


def test_every_worker_obeys_a_change_as_soon_as_it_is_acknowledged(server, widgets):
    with ExitStack() as stack:
        clients = [stack.enter_context(Api(server.kubeconfig)) for _ in range(12)]
        for maximum in (5, 20, 5):
            widgets.constrain_size("maximum", maximum)

            codes = {client.post(f"{widgets.path}?dryRun=All", widgets.new("w", size=10)).code for client in clients}

            assert codes == {201 if maximum == 20 else 422}


def test_a_watch_closes_when_the_schema_changes_and_resumes_in_the_new_shape(api, widgets):
    with api.watch(f"{widgets.path}?watch=true") as events:
        api.must("POST", widgets.path, widgets.new("before"))
        seen = next(events)["object"]
        widgets.constrain_size("default", 3)
        api.must("POST", widgets.path, widgets.new("after"))

        assert list(events) == []

    with api.watch(f"{widgets.path}?watch=true&resourceVersion={seen['metadata']['resourceVersion']}") as events:
        resumed = next(events)["object"]
    assert (resumed["metadata"]["name"], resumed["size"]) == ("after", 3)


def test_a_watch_outlasts_a_new_label_and_ends_after_the_last_object_of_a_deleted_definition(api, widgets):
    with api.watch(f"{widgets.path}?watch=true") as events:
        api.must("PATCH", widgets.definition, {"metadata": {"labels": {"a": "b"}}})
        api.must("POST", widgets.path, widgets.new("w"))
        api.must("DELETE", widgets.definition)

        assert [event["type"] for event in events] == ["ADDED", "DELETED"]


def test_an_object_with_a_root_items_array_is_stored(api, widgets):
    api.must("POST", widgets.path, widgets.new("w", items=["a", "b"]))

    assert api.must("GET", f"{widgets.path}/w")["items"] == ["a", "b"]


def test_defaults_cannot_multiply_past_the_size_limit(api, widgets):
    item = {"type": "object", "properties": {"text": {"type": "string", "default": "x" * 100_000}}}
    operation = {"op": "replace", "path": SIZE, "value": {"type": "array", "items": item}}
    assert api.patch(widgets.definition, [operation], JSON_PATCH).code == 200

    reply = api.post(widgets.path, widgets.new("w", size=[{}] * 500_000))

    assert reply.code == 400
    assert "bytes of defaults" in reply.body["message"]


def test_an_apply_to_the_scale_takes_replicas_that_nobody_owns(api, widgets):
    paths = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    spec = {"type": "object", "properties": {"replicas": {"type": "integer", "default": 1}}}
    scalable = [
        {"op": "add", "path": "/spec/versions/0/subresources", "value": {"scale": paths}},
        {"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec", "value": spec},
    ]
    assert api.patch(widgets.definition, scalable, JSON_PATCH).code == 200
    apply = {"Content-Type": "application/apply-patch+yaml"}
    assert api.patch(f"{widgets.path}/w?fieldManager=a", widgets.new("w", spec={}), apply).code == 201
    scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "w"}, "spec": {"replicas": 3}}

    assert api.patch(f"{widgets.path}/w/scale?fieldManager=b", scale, apply).code == 200
    assert api.must("GET", f"{widgets.path}/w")["spec"] == {"replicas": 3}

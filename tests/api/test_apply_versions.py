"""Apply and selectors across the versions of a conversion webhook. kube-apiserver gives the same answers."""

import re

import pytest

from tests.controllers.definitions import definition, establish, version, widget
from tests.support.webhook_server import WebhookServer

APPLY = {"Content-Type": "application/apply-patch+yaml"}


def rename(review):
    """`size` in v1 is `count` in v2, in the spec and among the labels."""
    request = review.pop("request")
    names = {"size": "count"} if request["desiredAPIVersion"].endswith("/v2") else {"count": "size"}
    for obj in request["objects"]:
        obj["apiVersion"] = request["desiredAPIVersion"]
        for holder, part in ((obj, "spec"), (obj["metadata"], "labels")):
            if holder.get(part):
                holder[part] = {names.get(name, name): value for name, value in holder[part].items()}
    response = {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": request["objects"]}
    return review | {"response": response}


def schema(number):
    spec = {"type": "object", "properties": {number: {"type": "integer"}, "note": {"type": "string"}}}
    return {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}


@pytest.fixture(scope="module")
def group(server, tmp_path_factory):
    name = f"{server.api.create_namespace()}.example.com"
    with WebhookServer(tmp_path_factory.mktemp("hook"), rename) as hook:
        webhook = {"clientConfig": hook.client_config, "conversionReviewVersions": ["v1"]}
        versions = [version(schema=schema("size")), version("v2", schema=schema("count"))]
        body = definition(name, versions=versions, conversion={"strategy": "Webhook", "webhook": webhook})
        location = establish(server.api, body)
        yield name
        server.api.must("DELETE", location)


def at(group, namespace, served_as, rest=""):
    return f"/apis/{group}/{served_as}/namespaces/{namespace}/widgets{rest}"


@pytest.mark.parametrize(
    ("applies", "spec"),
    [
        pytest.param(["a v2 count note", "b v1 size", "a v2 note"], "count note", id="kept-for-v1"),
        pytest.param(["a v1 size note", "b v2 count", "a v1 note"], "size note", id="kept-for-v2"),
        pytest.param(["a v2 count note", "b v1 size", "a v2"], "count", id="one-of-two-kept"),
        pytest.param(["a v2 count note", "b v1 note", "a v2 note"], "note", id="owned-by-nobody-else"),
        pytest.param(["a v2 count note", "b v1 size note", "a v2 note", "b v1 note"], "note", id="both-leave"),
        pytest.param(["a v1 size note", "a v2 note"], "note", id="moves-to-v2"),
        pytest.param(["a v2 count note", "a v1 note"], "note", id="moves-to-v1"),
        pytest.param(["a v1 size note", "a v2 count"], "count", id="moves-and-restates"),
        pytest.param(["a v1 size note", "b v2 count", "a v2 note"], "count note", id="moves-to-the-other-owner"),
        pytest.param(["a v1 size note", "b v1 size", "a v2 note"], "count note", id="moves-from-the-other-owner"),
    ],
)
def test_a_dropped_field_goes_unless_it_is_owned_in_any_version(api, namespace, group, applies, spec):
    def filled(names):
        return {name: "text" if name == "note" else 3 for name in names}

    for manager, served_as, *names in map(str.split, applies):
        body = widget(group, "w", served_as, filled(names))
        reply = api.patch(at(group, namespace, served_as, f"/w?fieldManager={manager}"), body, APPLY)
        assert reply.code in (200, 201), reply.body

    assert reply.body["spec"] == filled(spec.split())


def test_label_selectors_see_converted_labels(api, namespace, group):
    first = api.must("POST", at(group, namespace, "v1"), widget(group, "w", labels={"size": "s"}))

    def selected(served_as, selector):
        return len(api.must("GET", at(group, namespace, served_as, f"?labelSelector={selector}"))["items"])

    assert [selected("v2", each) for each in ("count%3Ds", "count", "size%3Ds", "!count")] == [1, 1, 0, 0]
    assert [selected("v1", each) for each in ("size%3Ds", "count%3Ds")] == [1, 0]
    query = f"?watch=1&labelSelector=count%3Dm&resourceVersion={first['metadata']['resourceVersion']}"
    with api.watch(at(group, namespace, "v2", query)) as events:
        for size in "ml":
            api.must("PATCH", at(group, namespace, "v1", "/w"), {"metadata": {"labels": {"size": size}}})
        assert [next(events)["type"] for _ in range(2)] == ["ADDED", "DELETED"]


def owned_steps(obj):
    """Every step of every entry, in the order of the reply's bytes."""
    return re.findall(r"'(\.|[fkv]:[^']*)': ", repr([entry["fieldsV1"] for entry in obj["metadata"]["managedFields"]]))


def test_a_write_and_the_next_read_order_owned_fields_alike(api, namespace, group):
    ports = [{"port": port, "name": f"p{port}"} for port in (443, 80)]
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}}
    service["spec"] = {"ports": ports, "clusterIP": "None"}
    services, widgets = f"/api/v1/namespaces/{namespace}/services", at(group, namespace, "v1")

    applied = api.patch(f"{services}/s?fieldManager=a", service, APPLY).body
    assert owned_steps(applied) == owned_steps(api.must("GET", f"{services}/s"))
    assert owned_steps(applied) == [
        *("f:spec", "f:clusterIP", "f:ports"),
        *('k:{"port":80,"protocol":"TCP"}', ".", "f:name", "f:port"),
        *('k:{"port":443,"protocol":"TCP"}', ".", "f:name", "f:port"),
    ]
    patched = api.must("PATCH", f"{services}/s", {"metadata": {"labels": {"z": "1", "a": "1"}}})
    assert owned_steps(patched) == owned_steps(api.must("GET", services)["items"][0])
    created = api.must("POST", widgets, widget(group, spec={"size": 1, "note": "n"}))
    assert owned_steps(created) == owned_steps(api.must("GET", f"{widgets}/w")) == ["f:spec", ".", "f:note", "f:size"]

"""Conversion through a real webhook. kube-apiserver gives the same answers, but for the last two tests."""

from dataclasses import dataclass

import pytest

from tests.controllers.definitions import definition, establish, version, widget
from tests.support.api import Api
from tests.support.webhook_server import Raw, WebhookServer


def rename_size(review):
    """`spec.size` in v1 is `spec.count` in v2."""
    request = review.pop("request")
    old, new = ("size", "count") if request["desiredAPIVersion"].endswith("/v2") else ("count", "size")
    converted = [
        obj | {"apiVersion": request["desiredAPIVersion"], "spec": {new: obj["spec"][old]}}
        for obj in request["objects"]
    ]
    return review | {
        "response": {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": converted}
    }


def altered(path, value):
    def answer(review):
        reply = place = rename_size(review)
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
        for step in parents:
            place = place[step]
        place[last] = value
        return reply

    return answer


@dataclass
class Widgets:
    api: Api
    namespace: str

    @property
    def group(self):
        return f"{self.namespace}.example.com"

    def at(self, served_as, rest=""):
        return f"/apis/{self.group}/{served_as}/namespaces/{self.namespace}/widgets{rest}"

    def define(self, client_config, review_versions=("v1",)):
        webhook = {"clientConfig": client_config, "conversionReviewVersions": list(review_versions)}
        conversion = {"strategy": "Webhook", "webhook": webhook}
        establish(self.api, definition(self.group, versions=[version(), version("v2")], conversion=conversion))
        return self.add("w", "v1", size=1)

    def add(self, name, served_as, **spec):
        return self.api.must("POST", self.at(served_as), widget(self.group, name, served_as, spec))


@pytest.fixture
def hook(tmp_path):
    with WebhookServer(tmp_path, rename_size) as server:
        yield server


@pytest.fixture
def widgets(api, namespace):
    return Widgets(api, namespace)


@pytest.mark.parametrize("review_version", ["v1", "v1beta1"])
def test_reads_watches_and_writes_are_converted(api, hook, widgets, review_version):
    first = widgets.define(hook.client_config, ["v9", review_version])
    assert api.must("GET", widgets.at("v2", "/w"))["spec"] == {"count": 1}
    assert hook.received[-1].review["apiVersion"] == f"apiextensions.k8s.io/{review_version}"
    assert hook.received[-1].path == "/hook?timeout=30s"

    with api.watch(widgets.at("v2", f"?watch=1&resourceVersion={first['metadata']['resourceVersion']}")) as events:
        assert widgets.add("x", "v2", count=2)["spec"] == {"count": 2}
        seen = next(events)["object"]
    assert (seen["apiVersion"], seen["spec"]) == (f"{widgets.group}/v2", {"count": 2})

    api.must("PATCH", widgets.at("v2", "/w"), {"spec": {"count": 3}})
    assert [each["spec"] for each in api.must("GET", widgets.at("v1"))["items"]] == [{"size": 3}, {"size": 2}]
    assert [each["spec"] for each in api.must("GET", widgets.at("v2"))["items"]] == [{"count": 3}, {"count": 2}]


def test_of_metadata_only_labels_and_annotations_change(api, hook, widgets):
    stored = widgets.define(hook.client_config)["metadata"]
    changes = {"labels": {"a": "b"}, "annotations": {"c": "d"}}
    hook.answer = altered("response.convertedObjects.0.metadata", stored | changes | {"finalizers": ["a.b/c"]})

    assert api.must("GET", widgets.at("v2", "/w"))["metadata"] == stored | changes


def test_a_v1beta1_reply_needs_no_uid(api, hook, widgets):
    widgets.define(hook.client_config, ["v1beta1"])
    hook.answer = altered("response.uid", "")

    assert api.must("GET", widgets.at("v2", "/w"))["spec"] == {"count": 1}


BAD_REPLIES = {
    "uid": altered("response.uid", "other"),
    "review version": altered("apiVersion", "apiextensions.k8s.io/v1beta1"),
    "no response": altered("response", None),
    "failure": altered("response.result", {"status": "Failure", "message": "no"}),
    "no objects": altered("response.convertedObjects", []),
    "version": altered("response.convertedObjects.0.apiVersion", "example.com/v3"),
    "kind": altered("response.convertedObjects.0.kind", "Gadget"),
    "no metadata": altered("response.convertedObjects.0.metadata", None),
    "name": altered("response.convertedObjects.0.metadata.name", "other"),
    "invalid label": altered("response.convertedObjects.0.metadata.labels", {"a": "not valid"}),
    "label of another type": altered("response.convertedObjects.0.metadata.labels", {"a": 1}),
    "not JSON": lambda review: Raw([b"<html>"]),
    "HTTP error": lambda review: Raw(code=503),
}


def outcome(reply):
    return reply.code, reply.body.get("reason"), "conversion webhook for" in reply.body.get("message", "")


def test_a_bad_reply_fails_the_request(api, hook, widgets):
    widgets.define(hook.client_config)
    outcomes = {}
    for name, hook.answer in BAD_REPLIES.items():
        outcomes[name] = outcome(api.get(widgets.at("v2", "/w")))

    assert outcomes == dict.fromkeys(BAD_REPLIES, (500, None, True))


def test_with_the_webhook_down_only_the_stored_version_works(api, hook, widgets):
    widgets.define(hook.client_config)
    hook.close()

    replies = [
        api.get(widgets.at("v2", "/w")),
        api.get(widgets.at("v2")),
        api.post(widgets.at("v2"), widget(widgets.group, "x", "v2", {"count": 2})),
        api.patch(widgets.at("v2", "/w"), {"spec": {"count": 2}}),
    ]
    assert list(map(outcome, replies)) == [(500, None, True)] * 4
    assert [each["spec"] for each in api.must("GET", widgets.at("v1"))["items"]] == [{"size": 1}]


def test_a_watch_ends_rather_than_skip_an_object_that_cannot_be_converted(api, hook, widgets):
    since = widgets.define(hook.client_config)["metadata"]["resourceVersion"]
    with api.watch(widgets.at("v2", f"?watch=1&resourceVersion={since}")) as events:
        hook.close()
        widgets.add("x", "v1", size=2)

        assert [event["type"] for event in events] == ["ERROR"]


def test_a_service_is_reached_at_the_address_that_the_flag_gives(start_server, tmp_path):
    with WebhookServer(tmp_path, rename_size, ["hook.tools.svc"]) as hook:
        api = start_server("--webhook-services", f"tools/hook={hook.address}").api
        widgets = Widgets(api, "default")
        widgets.define({"service": {"namespace": "tools", "name": "hook", "path": "/c"}, "caBundle": hook.ca_bundle})

        assert api.must("GET", widgets.at("v2", "/w"))["spec"] == {"count": 1}

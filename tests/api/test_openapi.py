import json
import re

import pytest

from controlplane.openapi import builtin
from controlplane.openapi.routes import with_article
from resources.facts import table
from tests.openapi.corners import operations

CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"a": "1"}}
DEPLOYMENTS = "/apis/apps/v1/namespaces/{namespace}/deployments"


def test_every_group_version_has_a_complete_document(api):
    index = api.get("/openapi/v3").body["paths"]

    assert {"api/v1", "apis/apps/v1", "apis/policy/v1"} <= index.keys()
    for entry in index.values():
        reply = api.get(entry["serverRelativeURL"])
        document = reply.body
        names = [operation["operationId"] for operation in operations(document)]
        referenced = set(re.findall(r'"#/components/schemas/([^"]+)"', reply.raw.decode()))
        assert referenced == document["components"]["schemas"].keys()
        assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("path", "method", "name", "action", "kind", "codes"),
    [
        ("/apis/apps/v1/deployments", "get", "listAppsV1DeploymentForAllNamespaces", "list", "Deployment", "200 401"),
        (DEPLOYMENTS, "post", "createAppsV1NamespacedDeployment", "post", "Deployment", "200 201 202 401"),
        (
            DEPLOYMENTS,
            "delete",
            "deleteAppsV1CollectionNamespacedDeployment",
            "deletecollection",
            "Deployment",
            "200 401",
        ),
        (DEPLOYMENTS + "/{name}", "get", "readAppsV1NamespacedDeployment", "get", "Deployment", "200 401"),
        (DEPLOYMENTS + "/{name}/scale", "put", "replaceAppsV1NamespacedDeploymentScale", "put", "Scale", "200 201 401"),
    ],
)
def test_operations_are_identified_as_in_kubernetes(api, path, method, name, action, kind, codes):
    operation = api.get("/openapi/v3/apis/apps/v1").body["paths"][path][method]

    assert (operation["operationId"], operation["x-kubernetes-action"]) == (name, action)
    assert operation["x-kubernetes-group-version-kind"]["kind"] == kind
    assert list(operation["responses"]) == codes.split()


def test_a_document_is_cached_for_good_only_under_its_current_hash(api):
    url = api.get("/openapi/v3").body["paths"]["apis/policy/v1"]["serverRelativeURL"]
    path = url.partition("?")[0]

    current, bare, stale = api.get(url), api.get(path), api.get(f"{path}?hash=OLD")

    assert current.headers["Cache-Control"] == "public, immutable"
    assert (bare.headers["Cache-Control"], bare.raw) == ("no-cache, private", current.raw)
    assert (stale.code, stale.headers["Location"]) == (301, url)
    assert api.get(path, {"If-None-Match": current.headers["ETag"]}).code == 304


def test_documents_need_a_token_and_a_served_group(api):
    assert api.get("/openapi/v3", {"Authorization": None}).code in (401, 403)
    assert api.get("/openapi/v3/apis/none.example.com/v1").code == 404


@pytest.mark.parametrize(
    "phrase", ["a Pod", "an Ingress", "an Event", "a User", "an Upstream", "an HTTPRoute", "a CSINode"]
)
def test_the_article_follows_the_sound(phrase):
    assert with_article(phrase.split()[1]) == phrase


def test_each_description_belongs_to_a_field_that_exists():
    fields = {builtin.short_name(name): schema.get("properties", {}) for name, schema in table("schemas").items()}

    for name, texts in builtin.descriptions().items():
        assert name == "any kind" or texts.keys() <= {"_", *fields[name]}


def test_kubectl_explains_a_field(kubectl):
    text = kubectl("explain", "deployment.spec.replicas")

    assert re.search(r"FIELD:\s+replicas <integer>", text)
    assert "How many pods are wanted" in text


def test_kubectl_applies_with_no_flags_and_is_told_of_unknown_fields(kubectl, api, namespace, tmp_path):
    manifest = tmp_path / "map.json"
    for data in ({"a": "1"}, {"b": "2"}):
        manifest.write_text(json.dumps(CONFIG_MAP | {"data": data}))
        kubectl("apply", "-f", str(manifest))
    manifest.write_text(json.dumps(CONFIG_MAP | {"metadata": {"name": "other"}, "colour": "red"}))

    assert api.get(f"/api/v1/namespaces/{namespace}/configmaps/m").body["data"] == {"b": "2"}
    refused = kubectl.run("create", "-f", manifest)
    assert refused.returncode == 1
    assert 'unknown field "colour"' in refused.stderr


def test_kubectl_diff_shows_what_apply_would_change(kubectl):
    kubectl("apply", "-f", "-", stdin=CONFIG_MAP)

    changed = kubectl.run("diff", "-f", "-", stdin=CONFIG_MAP | {"data": {"a": "2"}})

    assert (changed.returncode, changed.stderr) == (1, "")
    assert '+  a: "2"' in changed.stdout

"""The parts of the server that load a library or a data file only when they are first used."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.server import ROOT
from tests.support.waiting import eventually
from tests.support.webhook_server import WebhookServer
from tests.ui.conftest import browser, open_page, page  # noqa: F401

_IMPORT_ALL = """
import importlib, os, sys, django
os.environ["DJANGO_SETTINGS_MODULE"] = "controlplane.settings"
django.setup()
for name in sys.argv[1:]:
    assert importlib.import_module(name).__file__.startswith(sys.prefix), name
"""


def test_every_module_imports(installation):
    with zipfile.ZipFile(installation.wheel) as wheel:
        files = [name.removesuffix(".py") for name in wheel.namelist() if name.endswith(".py")]
    modules = [name.removesuffix("/__init__").replace("/", ".") for name in files]

    assert "controlplane.cli" in modules
    # The plugin's modules are for an environment that has pytest.
    installation.python(_IMPORT_ALL, *(name for name in modules if not name.startswith("controlplane.testing")))


def test_the_wheel_holds_every_template(installation):
    templates = {f"controlplane/{path.relative_to(ROOT)}" for path in (ROOT / "templates").rglob("*.*")}

    with zipfile.ZipFile(installation.wheel) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("controlplane/templates/")} == templates


def test_a_rule_in_cel_is_enforced(api, namespace):
    rule = {"rule": "self.colour.matches('^(red|blue)$')", "message": "no such colour"}
    schema = {"type": "object", "properties": {"colour": {"type": "string"}}, "x-kubernetes-validations": [rule]}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"plural": "hats", "kind": "Hat"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    definition = {"metadata": {"name": "hats.example.com"}, "spec": spec}
    api.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    hats = f"/apis/example.com/v1/namespaces/{namespace}/hats"
    eventually(lambda: api.get(hats).code == 200)
    hat = {"apiVersion": "example.com/v1", "kind": "Hat", "metadata": {"name": "a"}}

    assert "no such colour" in api.post(hats, hat | {"colour": "green"}).body["message"]
    assert api.post(hats, hat | {"colour": "red"}).code == 201


def test_a_webhook_is_called(api, namespace, tmp_path):
    def refuse(review):
        response = {"uid": review["request"]["uid"], "allowed": False, "status": {"message": "not today"}}
        return {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}

    with WebhookServer(tmp_path, refuse) as webhook:
        hook = {
            "name": "refuse.example.com",
            "clientConfig": webhook.client_config,
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        configuration = {"metadata": {"name": namespace}, "webhooks": [hook]}
        api.must("POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", configuration)
        reply = api.post(f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": "a"}})

    assert "not today" in reply.body["message"]


def test_kubectl_speaks_protobuf_and_gets_a_token_that_works(kubectl, api):
    kubectl("create", "serviceaccount", "robot")
    token = kubectl("create", "token", "robot").strip()

    assert api.get("/api", {"Authorization": f"Bearer {token}"}).code == 200


@pytest.mark.parametrize("path", ["/readyz", "/metrics", "/openapi/v2", "/openapi/v3/api/v1"])
def test_a_document_is_served(api, path):
    assert api.get(path, {"Accept": "*/*"}).code == 200


def test_the_web_admins_pages_load_with_their_assets(page):  # noqa: F811
    """The fixture fails on any error in the browser's console, such as a missing script or style sheet."""
    links = page.locator("nav a[href^='/ui/']").evaluate_all("links => links.map(link => link.href)")

    assert len(links) > 5
    for link in links:
        assert page.goto(link).status == 200, link
    assert page.evaluate("typeof htmx") == "object"


def test_swagger_ui_shows_the_api(open_page, api):  # noqa: F811
    swagger = open_page()
    swagger.goto("/docs")
    swagger.get_by_label("Token").fill(api.token)
    swagger.get_by_role("button", name="Load").click()

    expect(swagger.locator(".opblock-tag").first).to_contain_text(re.compile(r"\w"))

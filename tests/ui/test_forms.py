"""Forms, as somebody who knows no YAML uses them."""

import base64
import json
from typing import Annotated, Literal

import pytest
from playwright.sync_api import expect
from pydantic import Field

from controlplane.extensions import GroupVersionResource, Immutable, Model, Reference, Resource
from controlplane.extensions.typed.kind import TypedKind
from tests.support.waiting import eventually
from tests.ui.browsing import press
from tests.ui.test_edit import DEFINITIONS, control
from tests.ui.visitor import Visitor, send

pytestmark = pytest.mark.slow
RBAC = "/apis/rbac.authorization.k8s.io/v1"


class Named(Model):
    name: str


class Source(Named):
    kind: Literal["Secret", "ConfigMap"]


class Signing(Model):
    """Sign the certificate with its own key."""

    days: int | None = None


class Member(Model):
    login: str
    groups: list[str] = []


class Hours(Model):
    opens_at: int = 9
    closes_at: int = 17


class ShopSpec(Model):
    """What to order."""

    storage_gb: int = Field(1, gt=0, le=500, title="Storage (GB)", description="How much room to set aside.")
    tier: Annotated[Literal["dev", "prod"], Immutable] = "dev"
    extensions: list[Literal["pg_trgm", "citext"]] = []
    banner: str | None = None
    theme: Annotated[str | None, Reference(GroupVersionResource("", "v1", "configmaps"))] = None
    colors: dict[str, str] = {}
    members: list[Member] = []
    source: Source | None = None
    self_signed: Signing | None = None
    hours: Hours = Hours(closes_at=20)


class Shop(Resource, group="forms.example.com", version="v1"):
    """A shop for your team."""

    spec: ShopSpec


@pytest.fixture
def shops(api, namespace):
    api.must("POST", DEFINITIONS, TypedKind(Shop.declaration).definition)
    path = f"/apis/forms.example.com/v1/namespaces/{namespace}/shops"
    eventually(lambda: api.get(path).code == 200)
    yield path
    api.delete(f"{DEFINITIONS}/shops.forms.example.com")
    eventually(lambda: api.get(f"{DEFINITIONS}/shops.forms.example.com").code == 404)


def expect_offered(page, label, name):
    label.focus()
    expect(page.locator(f"#{label.get_attribute('list')} option")).to_have_attribute("value", name)


def test_an_object_and_a_secret_are_made_and_changed_with_no_yaml(page, api, namespace, shops):
    core = f"/api/v1/namespaces/{namespace}"
    api.must("POST", f"{core}/configmaps", {"metadata": {"name": "dark"}})
    data = {"password": "b2xk", "binary": "AP8=", "spare": "eA=="}
    api.must("POST", f"{core}/secrets", {"metadata": {"name": "login"}, "data": data})

    page.goto(f"/ui/kinds/shops.forms.example.com/new?namespace={namespace}")
    expect(page.locator(".label label")).to_contain_text(["Name", "Namespace", "Storage (GB)", "Tier", "Banner"])
    expect(page.get_by_text("More than 0 · At most 500")).to_be_visible()
    expect(page.get_by_text("Default: Closes at = 20", exact=True)).to_be_visible()
    expect(control(page, "Add to Labels")).to_be_hidden()
    control(page, "Name").first.fill("corner")
    control(page, "Storage (GB)").fill("010")
    control(page, "citext").check()
    control(page, "Banner").fill("\none\ntwo")
    expect_offered(page, control(page, "Theme"), "dark")
    control(page, "Theme").fill("not-made-yet")
    control(page, "Add to Colors").click()
    page.keyboard.type("color")
    control(page, "Colors: new value").fill("#ff0000")
    for login in ("ann", "bob"):
        control(page, "Add to Members").click()
        page.keyboard.type(login)
    control(page, "Add to Groups").last.click()
    page.keyboard.type("007")
    control(page, "Source").check()
    control(page, "Kind").select_option(label="Secret")
    expect_offered(page, control(page, "Name").last, "login")
    control(page, "Name").last.fill("login")
    control(page, "Self signed").check()
    press(page, "Review changes")
    expect(page.get_by_role("alert")).to_contain_text("Storage (GB): Write 010 without a zero in front.")
    control(page, "Storage (GB)").fill("10")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    press(page, "Confirm")
    spec = {"storageGb": 10, "tier": "dev", "extensions": ["citext"], "banner": "\none\ntwo", "theme": "not-made-yet"}
    spec |= {"colors": {"color": "#ff0000"}, "source": {"kind": "Secret", "name": "login"}, "selfSigned": {}}
    spec["hours"] = {"opensAt": 9, "closesAt": 20}
    spec["members"] = [{"login": "ann", "groups": []}, {"login": "bob", "groups": ["007"]}]
    assert api.must("GET", f"{shops}/corner")["spec"] == spec

    page.goto(f"/ui/objects/shops.forms.example.com/{namespace}/corner/edit")
    expect(control(page, "Tier")).to_be_disabled()
    press(page, "Review changes")
    expect(page.get_by_text("This would change nothing")).to_be_visible()
    press(page, "Back to editing")
    control(page, "Self signed").uncheck()
    page.locator(".entry:has(> .group) > .remove").first.click()
    press(page, "Review changes")
    press(page, "Confirm")
    del spec["selfSigned"], spec["members"][0]
    assert api.must("GET", f"{shops}/corner")["spec"] == spec

    page.goto(f"/ui/objects/secrets/{namespace}/login/edit")
    control(page, "Keys and values: value of password").fill("changeme")
    control(page, "Remove").last.check()
    press(page, "Review changes")
    press(page, "Confirm")
    stored = api.must("GET", f"{core}/secrets/login")["data"]
    assert stored == {"password": base64.b64encode(b"changeme").decode(), "binary": "AP8="}


def test_a_missing_field_is_one_fault_though_it_keeps_the_rules_from_running(server, api, namespace, shops):
    visitor = Visitor(server)
    visitor.post("/ui/sign-in", token=api.token)
    shop = {"apiVersion": "forms.example.com/v1", "kind": "Shop", "metadata": {"name": "a"}, "spec": {"members": [{}]}}
    assert "rules were not checked" in api.post(shops, shop).body["message"]

    shown = send(
        visitor, f"/ui/kinds/shops.forms.example.com/new?namespace={namespace}", action="review", text=json.dumps(shop)
    )

    assert "Required value" in shown.text
    assert "rules were not checked" not in shown.text


def test_a_picker_offers_only_what_the_person_may_list(server, api, namespace):
    core, rbac = f"/api/v1/namespaces/{namespace}", f"{RBAC}/namespaces/{namespace}"
    for resource in ("configmaps", "secrets", "serviceaccounts"):
        api.must("POST", f"{core}/{resource}", {"metadata": {"name": "one"}})
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]
    api.must("POST", f"{rbac}/roles", {"metadata": {"name": "one"}, "rules": rules})
    subjects = [{"kind": "ServiceAccount", "name": "one", "namespace": namespace}]
    binding = {"metadata": {"name": "one"}, "roleRef": {"kind": "Role", "name": "one"}, "subjects": subjects}
    api.must("POST", f"{rbac}/rolebindings", binding)
    visitor = Visitor(server)
    visitor.post("/ui/sign-in", token=api.must("POST", f"{core}/serviceaccounts/one/token", {})["status"]["token"])

    def offered(query):
        return visitor.send("GET", f"/ui/names?{query}").body["names"]

    assert offered(f"kind=ConfigMap&in={namespace}") == offered(f"resource=configmaps&in={namespace}") == ["one"]
    assert offered("kind=Namespace") == [namespace]
    for query in (f"kind=Secret&in={namespace}", "kind=ConfigMap&in=default", "kind=ConfigMap&in=%00", "kind=No", ""):
        assert offered(query) == []

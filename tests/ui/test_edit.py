import base64

import pytest
from playwright.sync_api import expect

from tests.support.waiting import eventually
from tests.ui.browsing import press

MARKUP = "<img src=x onerror=alert(1)><b>How large</b>"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SPEC = {
    "type": "object",
    "required": ["size"],
    "properties": {
        "size": {"type": "integer", "minimum": 1, "description": MARKUP},
        "colour": {"type": "string", "enum": ["red", "blue"], "default": "red"},
        "note": {"type": "string"},
        "script": {"type": "string"},
        "odd": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "engine": {"type": "object", "properties": {"turbo": {"type": "boolean"}}},
        "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    },
}


@pytest.fixture
def gadgets(api, namespace):
    """The resource's name, and the path of its objects."""
    group = f"{namespace}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": SPEC}}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Gadget", "plural": "gadgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    api.must("POST", DEFINITIONS, {"metadata": {"name": f"gadgets.{group}"}, "spec": spec})
    path = f"/apis/{group}/v1/namespaces/{namespace}/gadgets"
    eventually(lambda: api.get(path).code == 200)
    yield f"gadgets.{group}", path
    api.delete(f"{DEFINITIONS}/gadgets.{group}")


def control(page, name):
    return page.get_by_label(name, exact=True)


def test_a_custom_object_is_created_from_its_form_after_an_error(page, api, namespace, gadgets):
    resource, path = gadgets
    page.goto(f"/ui/kinds/{resource}/new?namespace={namespace}")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.locator("main img, main b")).to_have_count(0)
    control(page, "Name").fill("first")
    control(page, "Size").fill("0")
    for tag in "ab":
        control(page, "Add to Tags").click()
        page.keyboard.type(tag)
    page.reload()
    press(page, "Restore the draft")
    press(page, "Review changes")
    expect(control(page, "Size")).to_have_attribute("aria-invalid", "true")

    press(page, "YAML")
    control(page, "YAML").fill(control(page, "YAML").input_value().replace("size: 0", "size: 3\n  sise: 4"))
    press(page, "Review changes")
    expect(page.get_by_role("alert")).to_contain_text("Line 8 spec.sise Unknown field")
    control(page, "YAML").fill(control(page, "YAML").input_value().replace("sise: 4", "note: kept"))
    press(page, "Form")
    expect(control(page, "Note")).to_have_value("kept")
    press(page, "Review changes")
    expect(page.locator(".diff")).to_contain_text("colour: red")
    assert api.get(f"{path}/first").code == 404

    press(page, "Confirm")
    assert api.must("GET", f"{path}/first")["spec"] == {"size": 3, "colour": "red", "note": "kept", "tags": ["a", "b"]}


def test_a_conflict_keeps_both_changes_and_every_untouched_field(page, api, namespace, gadgets):
    resource, path = gadgets
    spec = {"size": 1, "colour": "red", "note": "", "script": "\n a\n\n", "odd": "a\r\n\0", "engine": {}}
    spec["extra"] = {"on": "no", "none": None, "lines": "a\n\n"}
    head = {"apiVersion": f"{resource.partition('.')[2]}/v1", "kind": "Gadget", "metadata": {"name": "shared"}}
    api.must("POST", path, head | {"spec": spec})
    page.goto(f"/ui/objects/{resource}/{namespace}/shared/edit")
    control(page, "Size").fill("5")
    press(page, "Review changes")
    theirs = api.must("GET", f"{path}/shared")
    api.must("PUT", f"{path}/shared", theirs | {"spec": spec | {"colour": "blue", "size": 2}})

    press(page, "Confirm")
    expect(page.locator(".diff")).to_contain_text("+  colour: blue")
    expect(page.get_by_role("alert")).to_contain_text("You both changed spec.size.")
    expect(control(page, "Size")).to_have_value("5")
    press(page, "Combine, keeping mine")
    press(page, "Confirm")
    assert api.must("GET", f"{path}/shared")["spec"] == spec | {"colour": "blue", "size": 5}


def test_a_secret_is_edited_without_its_values_until_they_are_asked_for(page, api, namespace):
    path, value = f"/api/v1/namespaces/{namespace}/secrets", base64.b64encode(b"swordfish").decode()
    api.must("POST", path, {"metadata": {"name": "login"}, "data": {"password": value}})
    address = f"/ui/objects/secrets/{namespace}/login/edit"
    page.goto(address)
    assert value not in page.content()
    press(page, "YAML")
    assert value not in page.content()
    control(page, "YAML").fill(control(page, "YAML").input_value() + "stringData:\n  user: me\n")
    api.must("PUT", f"{path}/login", {"metadata": {"name": "login"}, "data": {"password": value, "copy": value}})
    for button in ("Review changes", "Combine and review"):
        press(page, button)
        assert value not in page.content()
    press(page, "Confirm")
    assert api.must("GET", f"{path}/login")["data"] == {"password": value, "copy": value, "user": "bWU="}

    page.goto(address)
    press(page, "Show the values")
    expect(control(page, "Keys and values: value of password")).to_have_value("swordfish")
    press(page, "YAML")
    assert f"password: {value}" in control(page, "YAML").input_value()


def test_uploaded_documents_apply_all_together_or_not_at_all(page, api, namespace):
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    document = (
        "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: {}\r\ndata:\r\n  text: |\r\n    a\r\n    b\r\n"
    )
    content = "---\r\n".join(map(document.format, ("good", "Bad_1", "Bad_2"))).encode()
    page.goto(f"/ui/apply?namespace={namespace}")
    control(page, "Files").set_input_files({"name": "maps.yaml", "mimeType": "text/yaml", "buffer": content})
    press(page, "Review changes")
    expect(page.get_by_role("alert").get_by_role("listitem")).to_contain_text(["Bad_1", "Bad_2"])

    control(page, "YAML").fill(control(page, "YAML").input_value().replace("Bad_", "fine-"))
    press(page, "Review changes")
    expect(page.locator(".diff")).to_have_count(3)
    assert api.get(f"{path}/good").code == 404

    press(page, "Confirm")
    for name in ("good", "fine-1", "fine-2"):
        assert api.must("GET", f"{path}/{name}")["data"] == {"text": "a\nb\n"}

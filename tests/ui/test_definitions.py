"""The schema browser."""

import pytest
from playwright.sync_api import expect

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def definition(api, namespace):
    """With too many fields to be sent at once."""
    colour = {"type": "string", "description": MARKUP, "enum": ["red", "blue"], "default": "red"}
    paint = {"type": "array", "items": {"type": "object", "required": ["colour"], "properties": {"colour": colour}}}
    wide = {"type": "object", "properties": {f"field{number}": {"type": "string"} for number in range(500)}}
    schema = {
        "type": "object",
        "properties": {"spec": {"type": "object", "properties": {"paint": paint, "wide": wide}}},
    }
    group = f"{namespace}.example.com"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": group, "scope": "Namespaced", "names": {"plural": "walls", "kind": "Wall"}, "versions": [version]}
    api.must("POST", DEFINITIONS, {"metadata": {"name": f"walls.{group}"}, "spec": spec})
    yield f"walls.{group}"
    api.must("DELETE", f"{DEFINITIONS}/walls.{group}")


def test_large_schema_opens_branch_by_branch_and_its_markup_stays_text(page, definition):
    page.goto(f"/ui/definitions?q={definition}")
    page.get_by_role("main").get_by_role("link", name="Wall").click()
    page.wait_for_url(f"**/{definition}")
    schema = page.get_by_role("region", name="Schema")
    expect(schema).not_to_contain_text("colour")
    schema.get_by_text("list of object").click()
    schema.get_by_text("colour", exact=True).click()
    expect(schema.get_by_role("paragraph").filter(has_text=MARKUP)).to_be_visible()
    expect(schema.get_by_text('"red", "blue"')).to_be_visible()
    expect(schema.locator("img, b")).to_have_count(0)

    schema.get_by_label("Find a field").fill("FIELD499")
    schema.get_by_role("button", name="Find").click()
    expect(schema.get_by_text("spec.wide.field499")).to_be_visible()

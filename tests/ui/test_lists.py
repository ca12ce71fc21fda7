"""The overview and the lists, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.waiting import eventually

MARKUP = "<img src=x onerror=alert(1)>"


def add_map(api, namespace, name, **metadata):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}
    api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", body)


def names(page):
    return page.locator("#listing .name a")


def test_a_live_update_keeps_the_selection_focus_and_scroll(page, api, namespace):
    add_map(api, namespace, "map-b", labels={"wide": "w" * 60, "wider": "w" * 63})
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/ui/kinds/configmaps/?namespace={namespace}&q=map-")
    box = page.get_by_label("Select map-b")
    box.check()
    table = page.get_by_role("region", name="ConfigMap objects")
    table.evaluate("table => table.scrollTo(10, 0)")

    add_map(api, namespace, "map-a")

    expect(names(page)).to_have_text(["map-a", "map-b"])
    expect(box).to_be_checked()
    expect(box).to_be_focused()
    expect(table).to_have_js_property("scrollLeft", 10)
    expect(box).to_have_value(f"{namespace}/map-b")
    expect(page.get_by_label("Select map-a")).not_to_be_checked()
    expect(page.get_by_role("button", name="Delete selected")).to_be_enabled()


@pytest.fixture
def gadgets(api, namespace):
    """The name of a new definition, and the path of its objects."""
    group = f"{namespace}.example.com"
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "additionalPrinterColumns": [
            {"name": "Size", "type": "string", "jsonPath": ".size"},
            {"name": "Label", "type": "string", "jsonPath": ".label"},
        ],
    }
    spec = {"group": group, "scope": "Namespaced", "names": {"plural": "gadgets", "kind": "Gadget"}}
    definitions, name = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", f"gadgets.{group}"
    api.must("POST", definitions, {"metadata": {"name": name}, "spec": spec | {"versions": [version]}})
    path = f"/apis/{group}/v1/namespaces/{namespace}/gadgets"
    eventually(lambda: api.get(path).code == 200)
    yield name, path
    api.must("DELETE", f"{definitions}/{name}")
    eventually(lambda: api.get(f"{definitions}/{name}").code == 404)


def test_a_new_kind_is_listed_with_its_columns_and_markup_stays_text(page, api, namespace, gadgets):
    definition, path = gadgets
    for name, size in {"a": "1Gi", "b": "900Mi", "c": "10Gi"}.items():
        kind = {"apiVersion": f"{namespace}.example.com/v1", "kind": "Gadget"}
        api.must("POST", path, kind | {"metadata": {"name": name}, "size": size, "label": MARKUP})

    page.goto(f"/ui/?namespace={namespace}")
    page.locator(f".side a[href='/ui/namespaces/{namespace}/kinds/{definition}/']").click()
    expect(page.get_by_role("cell", name=MARKUP)).to_have_count(3)
    page.get_by_role("link", name="Size").click()
    expect(names(page)).to_have_text(["b", "a", "c"])
    poll = page.locator("#listing [hx-get]").get_attribute("hx-get")
    assert page.evaluate("url => fetch(url, {headers: {'HX-Request': 'true'}}).then(r => r.status)", poll) == 204

    page.get_by_label("Filter by labels").fill(f'">{MARKUP}')
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    page.close()


def test_paging_search_and_label_filters(page, api, namespace):
    maps = [f"map-{number:02}" for number in range(53)]
    for number, name in enumerate(maps):
        add_map(api, namespace, name, labels={"n": str(number)} | ({"odd": "yes"} if number % 2 else {}))
    address = f"/ui/kinds/configmaps/?namespace={namespace}"

    page.goto(f"{address}&q=MAP-")
    for link, shown in (("Next", maps[50:]), ("Previous", maps[:50]), ("Name", maps[:2:-1]), ("Next", maps[2::-1])):
        page.get_by_role("main").get_by_role("link", name=link, exact=True).click()
        expect(names(page)).to_have_text(shown)

    for query, shown in {
        "labels=odd=yes,n>48": ["map-49", "map-51"],
        "labels=!odd,n<5,n notin (2)": ["map-00", "map-04"],
        "q=map_0": [],
        f"q={namespace}": [],
    }.items():
        page.goto(f"{address}&{query}")
        expect(names(page)).to_have_text(shown)


def test_a_reader_sees_only_their_namespace_and_is_offered_no_change(open_page, api, namespace):
    other, home = api.create_namespace(), f"/api/v1/namespaces/{namespace}"
    held = {namespace: "ours", other: "theirs"}
    for where, name in held.items():
        add_map(api, where, name, finalizers=["example.com/hold"])
        api.must("DELETE", f"/api/v1/namespaces/{where}/configmaps/{name}")
    api.must("POST", f"{home}/serviceaccounts", {"metadata": {"name": "reader"}})
    rbac, named = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}", {"metadata": {"name": "reader"}}
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "history"]}
    api.must("POST", f"{rbac}/roles", named | {"rules": [rule]})
    subject = {"kind": "ServiceAccount", "name": "reader", "namespace": namespace}
    binding = {"subjects": [subject], "roleRef": {"kind": "Role", "name": "reader"}}
    api.must("POST", f"{rbac}/rolebindings", named | binding)
    page = open_page(api.must("POST", f"{home}/serviceaccounts/reader/token", {})["status"]["token"])

    for chosen in (namespace, ""):
        page.goto(f"/ui/overview?namespace={chosen}")
        expect(page.get_by_role("region", name="Stuck in Terminating").get_by_role("link")).to_have_text(["ours"])
        expect(page.get_by_role("region", name="Objects by kind").get_by_role("link")).to_contain_text(["ConfigMap"])
        for hidden in ("theirs", other, "ServiceAccount", "Controller health", "Apply YAML"):
            expect(page.get_by_role("main")).not_to_contain_text(hidden)

    page.get_by_role("region", name="Objects by kind").get_by_role("link", name="ConfigMap").click()
    expect(names(page)).to_contain_text(["ours"])
    expect(page.get_by_role("link", name="Create", exact=True)).to_have_count(0)
    expect(page.get_by_role("button", name="Delete selected")).to_have_count(0)
    expect(page.get_by_role("checkbox")).to_have_count(0)
    for where, name in held.items():
        api.must("PATCH", f"/api/v1/namespaces/{where}/configmaps/{name}", {"metadata": {"finalizers": None}})

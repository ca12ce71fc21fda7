"""The namespace in the address, and what "All namespaces" means to a person with roles in some."""

import html
import re

import pytest
from playwright.sync_api import expect

from tests.support.waiting import eventually
from tests.ui.test_lists import add_map, names
from tests.ui.visitor import Visitor

MAPS = "kinds/configmaps/"


def signed_in(server, token):
    visitor = Visitor(server)
    assert visitor.post("/ui/sign-in", token=token).code == 303
    return visitor


def member(server, namespace, verbs_by_namespace):
    api, accounts = server.api, f"/api/v1/namespaces/{namespace}/serviceaccounts"
    named = {"metadata": {"name": "member"}}
    api.must("POST", accounts, named)
    subjects = [{"kind": "ServiceAccount", "name": "member", "namespace": namespace}]
    for where, verbs in verbs_by_namespace.items():
        rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{where}"
        api.must(
            "POST",
            f"{rbac}/roles",
            named | {"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]},
        )
        api.must(
            "POST",
            f"{rbac}/rolebindings",
            named | {"subjects": subjects, "roleRef": {"kind": "Role", "name": "member"}},
        )
    return signed_in(server, api.must("POST", f"{accounts}/member/token", {})["status"]["token"])


def listed(body):
    return re.findall(r'<a id="open-[^"]*" href="/ui/objects/[^/]+/([^"]+)/"', body)


def neighbour(body, relation):
    return html.unescape(re.search(f'rel="{relation}" href="([^"]+)"', body)[1])


def test_all_namespaces_is_all_that_the_person_may_list(server, api, namespace):
    longer, hidden = f"{namespace}-b", f"{namespace}-c"  # whose paths sort before those of `namespace`
    for name in (longer, hidden):
        api.must("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    paths = [f"{where}/map-{number:02}" for where in (longer, namespace) for number in range(27)]
    for path in (*paths, f"{hidden}/map-00"):
        add_map(api, *path.split("/"))
    visitor = member(server, namespace, {namespace: ["get", "list"], longer: ["get", "list"], hidden: ["get"]})

    def get(address):
        return visitor.send("GET", address).body

    assert f'href="/ui/{MAPS}" title="ConfigMap' in get("/ui/account")
    for order, expected in (("", paths), ("&descending=1", paths[::-1])):
        first = get(f"/ui/{MAPS}?q=map-{order}")
        second = get(neighbour(first, "next"))
        assert listed(first) + listed(second) == expected
        assert listed(get(neighbour(second, "prev"))) == expected[:50]
        assert "50 of 54 objects" in first
    assert sorted(listed(get(f"/ui/{MAPS}?q=map-0&sort=Age"))) == paths[:10] + paths[27:37]
    assert listed(get(f"/ui/{MAPS}?q={longer}/map-03")) == [f"{longer}/map-03"]
    for asked in (f"q={hidden}/map", f"q=none&ticked={hidden}/map-00", "q=none&ticked=%00&ticked=/&ticked="):
        assert "No configmaps match" in get(f"/ui/{MAPS}?{asked}")
    assert f'href="/ui/namespaces/{longer}/{MAPS}"' in get(f"/ui/namespaces/{hidden}/{MAPS}")


def test_deleting_a_selection_is_offered_only_with_get(server, api, namespace):
    other = api.create_namespace()
    for where in (namespace, other):
        add_map(api, where, "settings")
    visitor = member(server, namespace, {namespace: ["list", "delete"], other: ["list", "delete", "get"]})

    assert "Delete selected" not in visitor.send("GET", f"/ui/namespaces/{namespace}/{MAPS}").body
    assert "Delete selected" in visitor.send("GET", f"/ui/namespaces/{other}/{MAPS}").body


def test_an_old_address_chooses_a_namespace_for_its_own_page_only(server, namespace):
    admin = signed_in(server, server.api.token)

    assert f'href="/ui/namespaces/{namespace}/deleted"' in admin.send("GET", f"/ui/{MAPS}?namespace={namespace}").body
    assert "in all namespaces" in admin.send("GET", f"/ui/{MAPS}").body
    missing = admin.send("GET", f"/ui/namespaces/long-gone/{MAPS}").body
    assert "selected>long-gone (not found)" in missing
    assert "There is no namespace long-gone" in missing
    assert "Add the first one" not in missing
    assert admin.send("GET", "/ui/switch?namespace=a&to=//example.com/").headers["Location"] == "/ui/namespaces/a/"


def test_two_kinds_of_one_name_show_their_groups(server, api, namespace):
    definitions, group = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", f"{namespace}.example.com"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": "leases", "kind": "Lease"},
        "versions": [version],
    }
    api.must("POST", definitions, {"metadata": {"name": f"leases.{group}"}, "spec": spec})
    eventually(lambda: api.get(f"/apis/{group}/v1/leases").code == 200)

    body = signed_in(server, server.api.token).send("GET", f"/ui/kinds/leases.{group}/").body
    api.must("DELETE", f"{definitions}/leases.{group}")
    eventually(lambda: api.get(f"{definitions}/leases.{group}").code == 404)

    for text in (f"<title>Lease ({group})", f">Lease ({group})</a>", ">Lease (coordination.k8s.io)</a>", ">Event</a>"):
        assert text in body


def test_events_are_in_order_of_when_they_last_happened(server, api, namespace):
    for name, second in {"a": 2, "b": 3, "c": 1}.items():
        subject = {"kind": "Pod", "namespace": namespace, "name": "web"}
        event = {"metadata": {"name": name}, "involvedObject": subject, "lastTimestamp": f"2020-01-01T00:00:0{second}Z"}
        api.must("POST", f"/api/v1/namespaces/{namespace}/events", event)
    admin = signed_in(server, server.api.token)

    for query, order in {"": "bac", "?descending=1": "cab", "?sort=Name": "abc"}.items():
        body = admin.send("GET", f"/ui/namespaces/{namespace}/kinds/events/{query}").body
        assert listed(body) == [f"{namespace}/{name}" for name in order]


@pytest.mark.slow
def test_switching_keeps_the_search_and_back_restores_the_namespace(page, api, namespace):
    other = api.create_namespace()
    for where, name in ((namespace, "map-a"), (other, "map-b"), (other, "map-c"), (other, "unwanted")):
        add_map(api, where, name)
    page.goto(f"/ui/namespaces/{namespace}/{MAPS}?q=map-&descending=1")
    switcher = page.get_by_label("Namespace", exact=True)

    with page.expect_navigation():
        switcher.select_option(other)
    expect(names(page)).to_have_text(["map-c", "map-b"])
    page.go_back()
    expect(names(page)).to_have_text(["map-a"])
    expect(switcher).to_have_value(namespace)

    page.goto(f"/ui/objects/configmaps/{other}/map-b/delete")
    page.get_by_role("button", name="Delete").click()
    page.wait_for_url(f"**/ui/namespaces/{other}/{MAPS}")
    page.get_by_role("link", name="Recently deleted").click()
    expect(page.get_by_role("link", name="Restore map-b")).to_be_visible()

    page.goto(f"/ui/namespaces/{other}/objects/namespaces/-/{other}/delete")
    page.get_by_label(f"Type {other} to confirm").fill(other)
    page.get_by_role("button", name="Delete").click()
    page.wait_for_url("**/ui/kinds/namespaces/**")
    expect(switcher).to_have_value("")

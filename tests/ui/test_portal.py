"""The home page and an object's summary, as HTML."""

import re
from base64 import b64encode
from html import unescape

import pytest
from playwright.sync_api import expect

from tests.support.waiting import eventually
from tests.ui.visitor import Visitor

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
MARKUP = "<img src=x onerror=alert(1)>"
ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
LISTENER = {"type": "object", "properties": {"podIP": {"type": "string"}, "tls": {"type": "boolean"}}}
SPEC = {
    "sizeGb": {"type": "integer", "title": "Size (GB)", "description": "How much it holds."},
    "listeners": {"type": "array", "items": LISTENER},
    "extra": ANYTHING,
}
SCHEMA = {
    "type": "object",
    "description": f"A way in. {MARKUP}",
    "properties": {"spec": {"type": "object", "properties": SPEC}, "status": ANYTHING},
}


@pytest.fixture(scope="module")
def gates(server):
    """The path of a namespace's objects."""
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": SCHEMA}}
    version["additionalPrinterColumns"] = [{"name": "Ready", "type": "string", "jsonPath": ".status.ready"}]
    names = {"plural": "gates", "kind": "Gate"}
    spec = {"group": "portal.test", "scope": "Namespaced", "names": names, "versions": [version]}
    server.api.must("POST", DEFINITIONS, {"metadata": {"name": "gates.portal.test"}, "spec": spec})
    eventually(lambda: server.api.get("/apis/portal.test/v1/gates").code == 200)
    yield "/apis/portal.test/v1/namespaces/{}/gates".format
    server.api.must("DELETE", f"{DEFINITIONS}/gates.portal.test")


def signed_in(server, token):
    visitor = Visitor(server)
    assert visitor.post("/ui/sign-in", token=token).code == 303
    return visitor


@pytest.fixture(scope="module")
def admin(server):
    return signed_in(server, server.api.token)


def gate(name, **fields):
    return {"apiVersion": "portal.test/v1", "kind": "Gate", "metadata": {"name": name}, **fields}


def words(reply):
    assert reply.code == 200
    assert MARKUP not in reply.body
    main = re.search("<main.*</main>", reply.body, re.DOTALL)[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", main)).split())


def ready(status, **fields):
    return {"conditions": [{"type": "Ready", "status": status, **fields}]}


def test_home_offers_what_a_person_may_create_and_shows_what_they_may_list(server, api, namespace, gates):
    api.must("POST", gates("default"), gate("theirs"))
    for number in range(11):
        api.must("POST", gates(namespace), gate(f"ours-{number:02}", status=ready("True")))
    accounts, named = f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": "ann"}}
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}"
    rule = {"apiGroups": ["portal.test"], "resources": ["gates"], "verbs": ["list"]}
    subjects = [{"kind": "ServiceAccount", "name": "ann", "namespace": namespace}]
    api.must("POST", accounts, named)
    api.must("POST", f"{rbac}/roles", named | {"rules": [rule]})
    api.must("POST", f"{rbac}/rolebindings", named | {"subjects": subjects, "roleRef": {"kind": "Role", "name": "ann"}})
    ann = signed_in(server, api.must("POST", f"{accounts}/ann/token", {})["status"]["token"])

    home = ann.send("GET", "/ui/")
    assert re.search(r"nothing that you may create.* ours-09 Gate Ready \S+ \w+ Gate: see all 11", words(home))
    assert "theirs" not in home.body
    assert "/ui/objects/" not in home.body

    api.must("PUT", f"{rbac}/roles/ann", named | {"rules": [rule | {"verbs": ["list", "create"]}]})
    assert f"Gate portal.test A way in. {MARKUP} New Gate" in words(ann.send("GET", "/ui/"))
    assert "No kind matches" in words(ann.send("GET", "/ui/?q=wall"))


@pytest.mark.parametrize(
    ("status", "shown"),
    [
        pytest.param({}, "Pending Nothing has reported", id="new"),
        pytest.param(ready("True"), "Ready Updates by itself", id="ready"),
        pytest.param(ready("True", observedGeneration=0), "Updating", id="outdated"),
        pytest.param(ready("False", message=MARKUP), f"Not ready {MARKUP}", id="not-ready"),
        pytest.param({"phase": "Opening"}, "Opening Updates by itself", id="phase"),
        pytest.param({"phase": [1], "conditions": [1, {"type": {}}]}, "Status phase 1", id="odd-shapes"),
        pytest.param("open", "Status open", id="no-mapping"),
    ],
)
def test_a_summary_says_whether_it_is_ready(admin, api, namespace, gates, status, shown):
    api.must("POST", gates(namespace), gate("front", status=status))

    assert shown in words(admin.send("GET", f"/ui/objects/gates.portal.test/{namespace}/front/"))


def test_a_summary_labels_its_fields_and_is_bounded(admin, api, namespace, gates):
    deep = {"a": {"b": {"c": {"d": {"e": {"f": "too deep"}}}}}}
    spec = {"sizeGb": 0, "listeners": [{"podIP": MARKUP, "tls": False}]}
    api.must("POST", gates(namespace), gate("small", spec=spec))
    api.must("POST", gates(namespace), gate("large", spec={"extra": [deep, "x" * 100_000, *range(10_000)]}))

    small, large = (admin.send("GET", f"/ui/objects/gates.portal.test/{namespace}/{n}/") for n in ("small", "large"))

    assert f"Settings Size (GB) How much it holds. 0 Listeners Pod IP {MARKUP} TLS No" in words(small)
    assert re.search(r"Extra a b c d 1 more in the YAML x{1000}… 0 1 .* 9857 more in the YAML", words(large))


def test_a_summary_is_sent_again_only_when_it_or_what_it_owns_changes(server, api, namespace, gates):
    owner = api.must("POST", gates(namespace), gate("front"))
    reference = {"apiVersion": owner["apiVersion"], "kind": "Gate", "name": "front", "uid": owner["metadata"]["uid"]}
    admin = signed_in(server, api.token)
    admin.headers["HX-Request"] = "true"
    first = admin.send("GET", f"/ui/objects/gates.portal.test/{namespace}/front/")
    poll = unescape(re.search('hx-get="([^"]+)"', first.body)[1])
    assert admin.send("GET", poll).code == 204

    secret = {"metadata": {"name": "key", "ownerReferences": [reference]}, "stringData": {"password": "sesame"}}
    api.must("POST", f"/api/v1/namespaces/{namespace}/secrets", secret)

    assert "What it owns key Secret Show the values" in words(admin.send("GET", poll))


def test_binary_data_is_shown_and_events_are_in_the_order_in_which_they_happened(admin, api, namespace):
    home, data = f"/api/v1/namespaces/{namespace}", {"icon": b64encode(b"\xff\x00").decode()}
    created = api.must("POST", f"{home}/configmaps", {"metadata": {"name": "art"}, "binaryData": data})
    subject = {"kind": "ConfigMap", "namespace": namespace, "name": "art", "uid": created["metadata"]["uid"]}
    for name, year in (("second", 2022), ("third", 2023), ("first", 2021)):
        event = {"involvedObject": subject, "message": name, "lastTimestamp": f"{year}-01-01T00:00:00Z"}
        api.must("POST", f"{home}/events", event | {"metadata": {"name": name}})

    shown = words(admin.send("GET", f"/ui/objects/configmaps/{namespace}/art/"))

    assert "icon 2 bytes, in base64 /wA=" in shown
    assert re.findall("first|second|third", shown) == ["third", "second", "first"]


def test_a_pods_graph_has_what_it_uses(admin, api, namespace):
    home = f"/api/v1/namespaces/{namespace}"
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.must("POST", f"{home}/persistentvolumeclaims", {"metadata": {"name": "data"}, "spec": size})
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in ("data", "lost")]
    spec = {"containers": [{"name": "db", "image": "db"}], "volumes": volumes}
    api.must("POST", f"{home}/pods", {"metadata": {"name": "db"}, "spec": spec})

    reply = admin.send("GET", f"/ui/objects/pods/{namespace}/db/")

    assert f'href="/ui/objects/persistentvolumeclaims/{namespace}/data/"' in reply.body
    assert "PersistentVolumeClaim · missing lost" in words(reply)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("spec.listeners", "spec.listeners"),
        (".spec.listeners[0].TLS", "spec.listeners.tls"),
        ("listeners.pod", "spec.listeners.podIP"),
    ],
)
def test_the_schema_browser_finds_a_field_by_its_path(admin, gates, text, found):
    shown = words(admin.send("GET", f"/ui/definitions/gates.portal.test?q={text}"))

    assert f"1 field found. Show the whole schema {found} " in shown


@pytest.mark.slow
def test_api_docs_open_the_definition_and_their_delete_example_works(page, api, namespace, gates):
    api.must("POST", gates(namespace), gate("front"))
    page.goto("/ui/definitions/gates.portal.test")
    page.get_by_role("link", name="API docs").click()
    page.wait_for_url("**/docs/?resource=gates#apis/portal.test/v1")
    page.get_by_label("Token").fill(api.token)
    page.get_by_role("button", name="Load").click()

    page.locator(f'.opblock-delete [data-path="{gates("{namespace}")}/{{name}}"]').click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("name", exact=True).fill("front")
    page.get_by_placeholder("namespace", exact=True).fill(namespace)
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text("Success")
    assert api.get(f"{gates(namespace)}/front").code == 404

"""The pages about one object."""

import json
from base64 import b64encode

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
RBAC = "rbac.authorization.k8s.io"


def create(api, namespace, resource, name, metadata=None, prefix="/api/v1", **fields):
    body = {"metadata": {"name": name, **(metadata or {})}, **fields}
    return api.must("POST", f"{prefix}/namespaces/{namespace}/{resource}", body)


def owned_by(owner):
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **names}]}


def test_a_stuck_claim_is_explained_until_it_is_released(page, api, namespace):
    claim = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/data"
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    create(api, namespace, "persistentvolumeclaims", "data", {"finalizers": ["example.com/backup"]}, spec=size)
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    pod = {"nodeName": "far", "containers": [{"name": "db", "image": "db"}], "volumes": [volume]}
    create(api, namespace, "pods", "database", spec=pod)
    api.must("DELETE", claim)

    page.goto(f"/ui/objects/persistentvolumeclaims/{namespace}/data/")
    why = page.get_by_role("region", name="Why it is still here")
    expect(why).to_contain_text("waits for the pods that use the claim")
    expect(why.get_by_role("link")).to_have_attribute("href", f"/ui/objects/pods/{namespace}/database/")
    expect(page.locator(".graph:visible a")).to_contain_text("database")

    page.get_by_role("link", name="Remove by force: example.com/backup").click()
    expect(page.get_by_text("may be left behind for good")).to_be_visible()
    page.get_by_role("button", name="Remove the finalizer").click()
    expect(why).to_be_visible()
    assert api.must("GET", claim)["metadata"]["finalizers"] == ["kubernetes.io/pvc-protection"]

    api.must("DELETE", f"/api/v1/namespaces/{namespace}/pods/database?gracePeriodSeconds=0")
    expect(page.get_by_text("It is gone")).to_be_visible()
    page.get_by_role("link", name="See its history").click()
    expect(page.locator("#object section").first).to_contain_text("Deleted")


def test_markup_stays_text_in_a_graph_that_is_bounded(page, api, namespace):
    roles = {"prefix": f"/apis/{RBAC}/v1"}
    role = create(api, namespace, "roles", MARKUP, {"annotations": {"note": MARKUP}}, **roles)
    # An object's own labels cannot hold markup, since the server refuses it.
    labelled = {"metadata": {"name": "bold", "labels": {"note": MARKUP}}}
    assert api.post(f"/api/v1/namespaces/{namespace}/configmaps", labelled).code == 422
    maps = [create(api, namespace, "configmaps", f"map-{number}", owned_by(role)) for number in range(9)]
    cycle = create(api, namespace, "roles", "<b>inner", owned_by(maps[0]), **roles)
    maps[0]["metadata"]["ownerReferences"] += owned_by(cycle)["ownerReferences"]
    api.must("PUT", f"/api/v1/namespaces/{namespace}/configmaps/map-0", maps[0])

    page.goto(f"/ui/objects/configmaps/{namespace}/map-1/")
    page.locator(".graph:visible a").click()

    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("region", name="Labels and annotations")).to_contain_text(MARKUP)
    for text in (MARKUP, "<b>inner", "repeated", "3 more"):
        expect(page.locator(".graph:visible")).to_contain_text(text)
    for tab in ("Summary", "YAML", "History"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator(".tabs [aria-current]")).to_have_text(tab)
        expect(page.locator("main img, main b")).to_have_count(0)


def test_the_values_of_a_secret_are_absent_until_asked_for(page, api, namespace):
    value = "correct-horse"
    encoded = b64encode(value.encode()).decode()
    applied = json.dumps({"kind": "Secret", "stringData": {"password": value}})
    metadata = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}}
    create(api, namespace, "secrets", "login", metadata, data={"password": encoded})
    reader = {"name": "app", "image": "app", "envFrom": [{"secretRef": {"name": "login"}}]}
    create(api, namespace, "pods", "reader", spec={"containers": [reader]})
    address = f"/ui/objects/secrets/{namespace}/login/"

    for tab in ("", "yaml", "yaml?managed", "history"):
        page.goto(address + tab)
        source = page.content()
        assert ("password" in source, value in source, encoded in source) == (True, False, False)
        assert ("Pod reader (uses it)" in source) == (tab == "")
        assert ("managedFields" in source) == (tab == "yaml?managed")

    for tab, place, shown in (("", "[aria-labelledby=data]", value), ("yaml", ".object-yaml", encoded)):
        page.goto(address + tab)
        page.get_by_role("button", name="Show the values").click()
        expect(page.locator(place)).to_contain_text(shown)


def test_going_back_to_a_revision_shows_its_changes_first(page, api, namespace):
    settings = f"/api/v1/namespaces/{namespace}/configmaps/settings"
    create(api, namespace, "configmaps", "settings", data={"colour": "red"})
    api.must("PUT", settings, {"metadata": {"name": "settings"}, "data": {"colour": "blue"}})

    page.goto(f"/ui/objects/configmaps/{namespace}/settings/history")
    page.get_by_role("button", name="Go back to this").click()
    expect(page.locator("form .diff .added")).to_have_text(["+  colour: red"])

    api.must("PUT", settings, {"metadata": {"name": "settings"}, "data": {"colour": "green"}})
    page.get_by_role("button", name="Go back to revision").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since you looked")
    assert api.must("GET", settings)["data"] == {"colour": "green"}

    page.get_by_role("button", name="Go back to revision").click()
    expect(page.get_by_text("Went back to revision")).to_be_visible()
    assert api.must("GET", settings)["data"] == {"colour": "red"}

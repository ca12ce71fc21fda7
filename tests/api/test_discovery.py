import pytest

from controlplane.api.probes import run_checks
from resources.facts import table
from resources.machinery.names import join_api_version
from resources.machinery.versions import priority

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
ANONYMOUS = {"Authorization": None}


def legacy_resources(api):
    """Every entry of legacy discovery, by group version."""
    groups = api.get("/apis").body["groups"]
    paths = ["/api/v1", *(f"/apis/{version['groupVersion']}" for group in groups for version in group["versions"])]
    listings = [api.must("GET", path) for path in paths]
    return {listing["groupVersion"]: listing["resources"] for listing in listings}


def test_each_resource_is_listed_as_kubernetes_lists_it(api):
    served = legacy_resources(api)

    assert {"v1", "apps/v1", "policy/v1"} <= served.keys()
    for api_version in served.keys() & table("resources").keys():
        entries = [{key: entry[key] for key in entry if key != "storageVersionHash"} for entry in served[api_version]]
        assert entries == [entry for entry in table("resources")[api_version] if entry in entries]


def test_the_storage_version_hash_is_that_of_kubernetes(api):
    assert api.get("/apis/policy/v1").body["resources"][0]["storageVersionHash"] == "EVWiDmWqyJw="


def test_aggregated_discovery_lists_what_legacy_discovery_does(api):
    replies = [api.get(path, {"Accept": f"{AGGREGATED},application/json"}) for path in ("/api", "/apis")]

    aggregated = {
        join_api_version(group["metadata"].get("name", ""), version["version"]): [
            resource["resource"] + suffix
            for resource in version["resources"]
            for suffix in ("", *(f"/{part['subresource']}" for part in resource.get("subresources", ())))
        ]
        for reply in replies
        for group in reply.body["items"]
        for version in group["versions"]
    }
    assert [reply.headers["Content-Type"] for reply in replies] == [AGGREGATED, AGGREGATED]
    assert aggregated == {name: [entry["name"] for entry in entries] for name, entries in legacy_resources(api).items()}


def test_unchanged_aggregated_discovery_is_not_sent_again(api):
    etag = api.get("/api", {"Accept": AGGREGATED}).headers["ETag"]

    assert api.get("/api", {"Accept": AGGREGATED, "If-None-Match": etag}).code == 304
    assert api.get("/apis", {"Accept": AGGREGATED, "If-None-Match": etag}).code == 200


@pytest.mark.parametrize(
    ("path", "accept", "kind"),
    [
        ("/apis", f"application/json,{AGGREGATED}", "APIGroupList"),
        ("/apis", AGGREGATED.replace("v2", "v2beta1") + ",application/json", "APIGroupList"),
        ("/apis", "application/json;as=APIGroupDiscoveryList;v=v2;g=apidiscovery.k8s.io", "APIGroupDiscoveryList"),
        ("/apis/apps", f"{AGGREGATED},application/json", "APIGroup"),
    ],
)
def test_the_first_acceptable_form_is_served(api, path, accept, kind):
    assert api.get(path, {"Accept": accept}).body["kind"] == kind


def test_the_newest_stable_version_is_preferred(api):
    expected = ["v10", "v2", "v1", "v11beta2", "v10beta3", "v3beta10", "v3beta2", "v12alpha1", "foo1", "foo10"]

    assert sorted(set(expected), key=priority) == expected
    assert api.get("/apis/autoscaling").body["preferredVersion"]["version"] == "v2"


@pytest.mark.parametrize("path", ["/api", "/api/v1", "/apis", "/apis/apps", "/apis/apps/v1", "/version"])
def test_a_trailing_slash_makes_no_difference(api, path):
    assert api.must("GET", f"{path}/") == api.must("GET", path)


@pytest.mark.parametrize("path", ["/api/v2", "/apis/none.example.com", "/apis/apps/v9", "/readyz/none"])
def test_what_is_not_served_is_not_found(api, path):
    reply = api.get(path)

    assert (reply.code, reply.body["reason"]) == (404, "NotFound")


def test_the_version_is_public(api):
    version = api.get("/version", ANONYMOUS).body

    assert (version["major"], version["minor"]) == ("1", "34")
    assert version["gitVersion"].startswith("v1.34.")


@pytest.mark.parametrize("path", ["/healthz", "/livez", "/readyz", "/readyz/ping"])
def test_health_is_public_plain_text(api, path):
    reply = api.get(path, ANONYMOUS | {"Accept": "text/plain"})

    assert (reply.code, reply.raw, reply.headers.get_content_type()) == (200, b"ok", "text/plain")


def test_verbose_health_names_each_check_and_what_was_excluded(api):
    lines = api.get("/readyz?verbose&exclude=ping&exclude=none").body.splitlines()

    assert lines[0] == "[+]ping excluded: ok"
    assert lines[-2:] == ['warn: no check to exclude is named "none"', "readyz check passed"]


def test_a_check_that_fails_or_raises_fails_the_probe_without_showing_why():
    checks = {"ping": lambda: True, "plugin": lambda: False, "database": lambda: 1 / 0}

    passed, report = run_checks("readyz", checks, excluded=set())

    assert not passed
    assert report.splitlines() == ["[+]ping ok", "[-]plugin failed", "[-]database failed", "readyz check failed"]
    assert run_checks("readyz", checks, excluded={"plugin", "database"})[0]


def test_groups_come_in_the_order_of_kubernetes_and_custom_ones_last_by_name(api):
    names = [group["name"] for group in api.get("/apis").body["groups"]]
    custom = names[names.index("flowcontrol.apiserver.k8s.io") + 1 :]

    assert names[:4] == ["apiregistration.k8s.io", "apps", "events.k8s.io", "authentication.k8s.io"]
    assert names.index("networking.k8s.io") < names.index("admissionregistration.k8s.io")
    assert custom == sorted(custom)
    assert not {api_version.partition("/")[0] for api_version in table("resources")} & set(custom)


def test_the_root_lists_paths(api):
    paths = api.must("GET", "/")["paths"]

    assert {"/api", "/api/v1", "/apis", "/apis/apps", "/apis/apps/v1", "/openapi/v3", "/version"} <= set(paths)
    assert api.get("/", ANONYMOUS).code in (401, 403)

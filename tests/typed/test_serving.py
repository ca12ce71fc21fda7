"""A typed kind in the API: validation, versions and quota."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api
from tests.typed.stores import path, ready, settle, store


def causes(reply):
    assert reply.code == 422, reply.body
    return [(each["field"], each["message"]) for each in reply.body["details"]["causes"] if each["field"] != "<nil>"]


def test_the_faults_of_validators_and_of_the_schema_come_once_in_one_reply(api, namespace):
    found = causes(api.post(path(namespace), store(storageGb=0, ownerName="Ann")))

    assert [field for field, _ in found] == ["spec.storageGb", "spec.ownerName"]
    assert found[1][1] == 'Invalid value: "Ann": must be in lower case'
    assert causes(api.post(path(namespace), store(tier="prod"))) == [
        ("spec", "Invalid value: prod needs 10 GB or more")
    ]


def test_defaults_are_stored_even_those_of_a_factory(api, namespace):
    spec = api.must("POST", path(namespace), store())["spec"]

    assert len(spec.pop("seed")) == 32
    assert spec == {"storageGb": 1, "tier": "dev", "ownerName": "nobody", "cards": [], "outcome": "ok"}


@pytest.mark.parametrize(
    ("before", "after"),
    [({"tier": "prod"}, {"tier": "dev"}), ({}, {"region": "eu"}), ({"region": "eu"}, {"region": None})],
)
def test_an_immutable_field_cannot_change_come_or_go(api, namespace, before, after):
    api.must("POST", path(namespace), store(storageGb=10, **before))

    ((field, message),) = causes(api.patch(path(namespace, "a"), {"spec": after}))

    assert (field, message.endswith("field is immutable")) == (f"spec.{next(iter(after))}", True)


def test_versions_are_converted_in_process_with_their_metadata_and_status(api, namespace, kubectl):
    created = api.must("POST", path(namespace, version="v1alpha1"), store("a", "v1alpha1", {"x": "y"}, megabytes=3000))
    assert ready(api, namespace)["status"] == "True"

    new, (old,) = api.must("GET", path(namespace, "a")), api.must("GET", path(namespace, version="v1alpha1"))["items"]
    assert (created["spec"], old["spec"], new["spec"]["storageGb"]) == ({"megabytes": 3000}, {"megabytes": 3000}, 3)
    assert (old["metadata"], old["status"]) == (new["metadata"], new["status"])
    refused = api.post(path(namespace, version="v1alpha1"), store("b", "v1alpha1", megabytes=10))
    assert (refused.code, "StoreSpec.storage_gb: Input should be greater" in refused.body["message"]) == (422, True)


@pytest.mark.parametrize(
    ("applies", "size"),
    [
        pytest.param(
            [("a", {"storageGb": 3}), ("b", {"megabytes": 3000}), ("a", {})], 3, id="owned-in-the-old-version"
        ),
        pytest.param([("a", {"megabytes": 3000}), ("a", {})], 1, id="left-behind-by-a-move"),
        pytest.param([("a", {"megabytes": 3000}), ("a", {"storageGb": 3})], 3, id="restated-after-a-move"),
        pytest.param(
            [("a", {"storageGb": 12, "tier": "prod"}), ("b", {"megabytes": 12000}), ("a", {"tier": "prod"})],
            12,
            id="needed-by-the-conversion",
        ),
    ],
)
def test_an_apply_drops_a_field_unless_it_is_owned_in_any_version(api, namespace, applies, size):
    for manager, spec in applies:
        version = "v1alpha1" if "megabytes" in spec else "v1"
        target = f"{path(namespace, 'a', version)}?fieldManager={manager}"
        reply = api.patch(target, store("a", version, **spec), {"Content-Type": "application/apply-patch+yaml"})
        assert reply.code in (200, 201), reply.body

    assert reply.body["spec"]["storageGb"] == size


def test_plugins_see_the_version_that_they_name(api, namespace):
    old = path(namespace, version="v1alpha1")

    assert api.must("POST", old, store("a", "v1alpha1", megabytes=7000))["spec"] == {"megabytes": 8000}
    refused = api.post(old, store("b", "v1alpha1", megabytes=13000))
    assert (refused.code, refused.body["message"]) == (403, "not 13, beside 1 others")


def test_a_quota_is_exact_under_parallel_creates_in_any_version(server, api, namespace):
    quotas, name = f"/api/v1/namespaces/{namespace}/resourcequotas", "typed.dev/storage-gb"
    api.must("POST", path(namespace), store("first", storageGb=2))
    api.must("POST", quotas, {"metadata": {"name": "q"}, "spec": {"hard": {name: "12"}}})
    settle(api)

    def create(number):
        body = store(f"s{number}", storageGb=5) if number % 2 else store(f"s{number}", "v1alpha1", megabytes=5000)
        with Api(server.kubeconfig) as own:
            return own.post(path(namespace, version=body["apiVersion"].partition("/")[2]), body).code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(create, range(8))) == [201] * 2 + [403] * 6
    refused = api.patch(path(namespace, "first"), {"spec": {"storageGb": 3}})
    assert f"exceeded quota: q, requested: {name}=1, used: {name}=12, limited: {name}=12" in refused.body["message"]

    api.must("DELETE", path(namespace, "first"))
    settle(api)
    assert api.must("GET", f"{quotas}/q")["status"]["used"] == {name: "10"}


def test_history_names_the_object_that_set_a_change_off_and_not_its_quota(api, namespace):
    quota = {"metadata": {"name": "q"}, "spec": {"hard": {"typed.dev/storage-gb": "10"}}}
    api.must("POST", f"/api/v1/namespaces/{namespace}/resourcequotas", quota)
    settle(api)
    api.must("POST", path(namespace), store())
    settle(api)
    target = {"apiVersion": "typed.dev/v1", "resource": "stores", "namespace": namespace, "name": "a"}

    latest = api.must("POST", "/apis/controlplane.internal/v1/histories", target)["revisions"][0]

    assert latest["cause"]["object"]["resource"] == "stores"

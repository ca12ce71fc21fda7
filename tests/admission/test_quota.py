from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.controllers.objects import named, path, pod
from tests.support.api import Api
from tests.support.waiting import eventually

RACERS = 8


def used(api, namespace, name="q"):
    return api.must("GET", path(namespace, "resourcequotas", name))["status"].get("used")


def limit(api, namespace, hard, name="q"):
    api.must("POST", path(namespace, "resourcequotas"), named(name) | {"spec": {"hard": hard}})
    eventually(lambda: used(api, namespace, name))


def race(server, work):
    """Each racer has a connection of its own, so they spread over both workers."""

    def run(racer):
        with Api(server.kubeconfig) as api:
            return list(work(api, racer))

    with ThreadPoolExecutor(RACERS) as pool:
        return Counter(code for codes in pool.map(run, range(RACERS)) for code in codes)


def test_concurrent_creates_spend_a_quota_exactly(server, api, namespace):
    limit(api, namespace, {"configmaps": "25"})
    limit(api, namespace, {"count/configmaps": "40"}, "wide")
    maps = path(namespace, "configmaps")

    codes = race(server, lambda api, racer: (api.post(maps, named(f"m{racer}-{n}")).code for n in range(8)))

    assert codes == {201: 25, 403: RACERS * 8 - 25}
    assert len(api.must("GET", maps)["items"]) == 25
    assert used(api, namespace) == {"configmaps": "25"}
    assert used(api, namespace, "wide") == {"count/configmaps": "25"}


def test_recounts_during_creates_and_deletes_lose_no_charge(server, api, namespace):
    limit(api, namespace, {"pods": "5"})
    pods = path(namespace, "pods")

    def churn(api, racer):
        for n in range(10):
            code = api.post(pods, pod(f"p{racer}-{n}")).code
            assert len(api.must("GET", pods)["items"]) <= 5
            if code == 201:
                api.must("DELETE", f"{pods}/p{racer}-{n}")
            yield code

    codes = race(server, churn)

    assert codes.keys() <= {201, 403}
    assert codes[201] >= 5
    eventually(lambda: used(api, namespace) == {"pods": "0"})


def test_a_dry_run_or_a_refused_write_charges_nothing(api, namespace):
    maps, quota = path(namespace, "configmaps"), path(namespace, "resourcequotas", "q")
    api.must("POST", maps, named("taken"))
    limit(api, namespace, {"configmaps": "5", "secrets": "5"})
    limit(api, namespace, {"secrets": "0"}, "strict")
    before = api.must("GET", quota)

    assert api.post(f"{maps}?dryRun=All", named("tried")).code == 201
    assert api.post(maps, named("taken")).code == 409
    assert api.post(path(namespace, "secrets"), named("refused")).code == 403

    assert api.must("GET", quota) == before


def test_a_kind_that_is_defined_after_its_quota_is_counted(start_server):
    api, name = start_server().api, "widgets.example.com"
    limit(api, "default", {f"count/{name}": "1", "pods": "1"})
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"plural": "widgets", "kind": "Widget"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    api.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", named(name) | {"spec": spec})
    eventually(lambda: used(api, "default").get(f"count/{name}") == "0")
    widgets, kind = path("default", "widgets", group="example.com"), {"apiVersion": "example.com/v1", "kind": "Widget"}

    eventually(lambda: api.post(widgets, named("a") | kind).code == 201)
    assert api.post(widgets, named("b") | kind).code == 403
    api.must("DELETE", f"{widgets}/a")
    eventually(lambda: api.post(widgets, named("b") | kind).code == 201)


def test_overhead_and_a_resize_in_progress_are_counted(api, namespace):
    limit(api, namespace, {"requests.cpu": "5", "limits.cpu": "5"})
    body = pod("a")
    body["spec"]["containers"] = [{"name": "c", "image": "i", "resources": {"limits": {"cpu": "1"}}}]
    body["spec"]["overhead"] = {"cpu": "250m"}
    api.must("POST", path(namespace, "pods"), body)
    assert used(api, namespace) == {"requests.cpu": "1250m", "limits.cpu": "1250m"}

    stored = api.must("GET", path(namespace, "pods", "a"))
    stored["status"]["containerStatuses"] = [{"name": "c", "resources": {"requests": {"cpu": "2"}}}]
    api.must("PUT", path(namespace, "pods", "a/status"), stored)

    eventually(lambda: used(api, namespace) == {"requests.cpu": "2250m", "limits.cpu": "1250m"})

"""What the recorded cases cannot show: races, headers, messages, and where evictions differ from Kubernetes."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.controllers.objects import named, names, path, pod
from tests.controllers.test_disruption import READY, add_budget, add_ready_pod, wait_for_status
from tests.schema.test_protobuf import envelope, record
from tests.support.api import Api


def evict(api, namespace, name, **fields):
    return api.post(path(namespace, "pods", f"{name}/eviction"), named(name) | fields)


def test_concurrent_evictions_spend_exactly_what_the_budget_allows(server, api, namespace):
    pods = [f"p{n}" for n in range(10)]
    for name in pods:
        add_ready_pod(api, namespace, name)
    budget = add_budget(api, namespace, "web", minAvailable=7)
    wait_for_status(api, budget, disruptionsAllowed=3)

    def evict_alone(name):
        with Api(server.kubeconfig) as own:
            return evict(own, namespace, name).code

    with ThreadPoolExecutor(len(pods)) as pool:
        codes = sorted(pool.map(evict_alone, pods))

    assert codes == [201] * 3 + [429] * 7
    assert len(names(api, path(namespace, "pods"))) == 7
    wait_for_status(api, budget, currentHealthy=7, disruptionsAllowed=0)


def test_a_refusal_names_the_budget_and_its_numbers(api, namespace):
    add_ready_pod(api, namespace, "a")
    wait_for_status(api, add_budget(api, namespace, "web", minAvailable=3), currentHealthy=1)

    reply = evict(api, namespace, "a")

    assert (reply.code, reply.headers["Retry-After"]) == (429, None)
    assert 'budget "web" needs 3 healthy, has 1' in reply.body["message"]


def test_a_budget_whose_status_is_behind_asks_the_client_to_retry(api, namespace):
    owner = {"apiVersion": "v1", "kind": "Unheard", "name": "o", "uid": "u", "controller": True}
    add_ready_pod(api, namespace, "a", ownerReferences=[owner])
    add_budget(api, namespace, "web", maxUnavailable=1)  # With no scale to read, it is never counted.

    reply = evict(api, namespace, "a")

    assert (reply.code, reply.headers["Retry-After"], reply.body["details"]["retryAfterSeconds"]) == (429, "10", 10)


def test_the_refusal_of_a_pod_under_two_budgets_names_both(api, namespace):
    add_ready_pod(api, namespace, "a")
    for name in ("first", "second"):
        api.must(
            "POST", path(namespace, "poddisruptionbudgets", group="policy"), named(name) | {"spec": {"selector": {}}}
        )

    assert '("first", "second")' in evict(api, namespace, "a").body["message"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        pytest.param({"metadata": {"name": "a", "uid": "other"}}, 409, id="uid-in-metadata"),
        pytest.param({"deleteOptions": {"preconditions": {"uid": "other"}}}, 409, id="precondition"),
        pytest.param({"deleteOptions": {"propagationPolicy": "Sideways"}}, 422, id="invalid-options"),
        pytest.param({"apiVersion": "policy/v2"}, 400, id="unknown-version"),
        pytest.param({"deleteOptions": {"dryRun": ["All"]}}, 201, id="dry-run"),
    ],
)
def test_an_eviction_that_deletes_nothing_changes_neither_pod_nor_budget(api, namespace, fields, code):
    add_ready_pod(api, namespace, "a")
    budget = add_budget(api, namespace, "web", minAvailable=0)
    wait_for_status(api, budget, disruptionsAllowed=1)
    before = [api.must("GET", location) for location in (budget, path(namespace, "pods", "a"))]

    assert evict(api, namespace, "a", **fields).code == code
    assert [api.must("GET", location) for location in (budget, path(namespace, "pods", "a"))] == before


@pytest.mark.parametrize("version", ["policy/v1", "policy/v1beta1"])
def test_an_eviction_is_read_from_protobuf(api, namespace, version):
    add_ready_pod(api, namespace, "a")
    body = envelope(version, "Eviction", record(1, record(1, b"a")))

    reply = api.post(
        path(namespace, "pods", "a/eviction"), body, {"Content-Type": "application/vnd.kubernetes.protobuf"}
    )

    assert reply.code == 201
    assert names(api, path(namespace, "pods")) == []


def test_kubectl_drain_stops_at_the_budget_and_ends_once_there_is_room(api, namespace, kubectl):
    node = namespace
    api.must("POST", "/api/v1/nodes", named(node))
    for name in ("a", "b"):
        api.must("POST", path(namespace, "pods"), pod(name, node=node, labels={"app": "web"}))
        api.must("PATCH", path(namespace, "pods", f"{name}/status"), READY)
    budget = add_budget(api, namespace, "web", minAvailable=1)
    wait_for_status(api, budget, disruptionsAllowed=1)

    with kubectl.following("drain", node, "--force", stderr=subprocess.STDOUT) as output:
        assert any('budget "web" needs 1 healthy' in line for line in output)
        assert len(names(api, path(namespace, "pods"))) == 1

        add_ready_pod(api, namespace, "elsewhere")

        assert f"node/{node} drained\n" in output
    assert names(api, path(namespace, "pods")) == ["elsewhere"]
    api.must("DELETE", f"/api/v1/nodes/{node}")

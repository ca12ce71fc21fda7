"""A large transaction commits while others keep writing to the objects that it shares with them."""

import itertools
import threading
from contextlib import contextmanager

import pytest

from tests.lifecycle.graphs import config_map, settle
from tests.lifecycle.test_large_restore import deleted_family
from tests.lifecycle.test_restore import restored
from tests.support.api import Api
from tests.support.waiting import eventually

APPLIES = "/apis/controlplane.internal/v1/applies?timeout=20s"
COUNT = "count/configmaps"


def quota(limit, **labels):
    metadata = {"name": "quota", "labels": labels}
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": {COUNT: str(limit)}}}


def apply(api, namespace, objects):
    return api.post(APPLIES, {"objects": objects, "namespace": namespace, "fieldManager": "test"})


@contextmanager
def rival(server, path, **body):
    """Another client, which creates objects without a pause."""
    stop, codes = threading.Event(), []

    def create():
        with Api(server.kubeconfig) as own:
            for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                codes.append(own.post(path, {"metadata": {"name": f"rival-{number}"}, **body}).code)

    thread = threading.Thread(target=create)
    thread.start()
    try:
        eventually(lambda: codes)
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.slow
@pytest.mark.parametrize(
    "also",
    [
        pytest.param([], id="charges-alone"),
        pytest.param([quota(99_999)], id="with-the-quota-unchanged"),
        pytest.param([quota(99_999, changed="yes")], id="with-the-quota-changed"),
    ],
)
def test_a_large_apply_is_charged_exactly_while_another_client_is_charged_too(server, api, namespace, also):
    core = f"/api/v1/namespaces/{namespace}"
    apply(api, namespace, [quota(99_999)])
    settle(api)

    with rival(server, f"{core}/configmaps"):
        reply = apply(api, namespace, [*also, *(config_map(namespace, f"c{n}") for n in range(200))])

    assert reply.code == 200, reply.body
    revision = api.must("GET", f"{core}/resourcequotas")["metadata"]["resourceVersion"]
    [found], stored = (
        api.must("GET", f"{core}/{plural}?resourceVersion={revision}&resourceVersionMatch=Exact")["items"]
        for plural in ("resourcequotas", "configmaps")
    )
    assert found["status"]["used"][COUNT] == str(len(stored))
    assert found["metadata"].get("labels", {}) == (also[0]["metadata"]["labels"] if also else {})


def test_a_charge_that_no_longer_fits_at_commit_is_refused(server, api, namespace):
    core = f"/api/v1/namespaces/{namespace}"
    apply(api, namespace, [quota(300)])
    settle(api)

    with rival(server, f"{core}/configmaps"):
        room = 300 - len(api.must("GET", f"{core}/configmaps")["items"])
        reply = apply(api, namespace, [config_map(namespace, f"c{n}") for n in range(room - 8)])

    assert reply.code in (200, 403), reply.body
    assert len(api.must("GET", f"{core}/configmaps")["items"]) <= 300


@pytest.mark.slow
def test_a_large_apply_gets_its_node_ports_while_another_client_draws_some(server, api, namespace):
    spec = {"type": "NodePort", "ports": [{"port": 80}]}
    services = [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": f"s{n}"}, "spec": spec} for n in range(200)
    ]
    path = f"/api/v1/namespaces/{namespace}/services"

    with rival(server, path, spec=spec):
        reply = apply(api, namespace, services)

    ports = [each["spec"]["ports"][0]["nodePort"] for each in api.must("GET", path)["items"]]
    api.must("DELETE", path)
    assert reply.code == 200, reply.body
    assert len(set(ports)) == len(ports)


@pytest.mark.slow
def test_a_restore_commits_while_another_replica_charges_its_quota(start_server, postgres):
    env = {"DATABASE_URL": postgres.new_database()}
    first = start_server(env=env)
    second = start_server(env=env | {"CONTROLPLANE_KEYS_DIR": str(first.data_dir)})
    api, namespace = first.api, first.api.create_namespace()
    core = f"/api/v1/namespaces/{namespace}"
    apply(api, namespace, [quota(99_999)])
    settle(api)
    deleted_family(api, namespace, 200)

    with rival(second, f"{core}/configmaps"):
        restored(api, "configmaps", "owner", namespace)

    settle(api)
    used = api.must("GET", f"{core}/resourcequotas/quota")["status"]["used"]
    assert used[COUNT] == str(len(api.must("GET", f"{core}/configmaps")["items"]))

"""Release 0.1.0 stored these kinds without validating them, so no request can make such an object any more."""

import sqlite3
from contextlib import closing

import pytest

from resources.kinds.catalog import built_in_resources
from resources.machinery.field import TOLERATED

TARGET = {"scaleTargetRef": {"kind": "Deployment", "name": "d"}}


@pytest.mark.parametrize(
    ("version", "plural", "stored", "worse"),
    [
        ("v1", "ingresses", {}, {"spec": {"rules": [{"host": "A"}]}}),
        ("v1", "ingressclasses", {}, {"spec": {"parameters": {"kind": "K"}}}),
        ("v1", "networkpolicies", {"spec": {"policyTypes": ["a"]}}, {"spec": {"policyTypes": ["b"]}}),
        ("v1", "ipaddresses", {}, {"spec": {"parentRef": {}}}),
        ("v1", "endpointslices", {}, {"endpoints": [{}]}),
        ("v1", "horizontalpodautoscalers", {"spec": TARGET}, {"spec": TARGET | {"maxReplicas": -1}}),
        ("v2", "horizontalpodautoscalers", {"spec": TARGET}, {"spec": TARGET | {"maxReplicas": -1}}),
    ],
)
def test_an_update_may_keep_a_fault_but_not_add_one(version, plural, stored, worse):
    (resource,) = (each for each in built_in_resources() if each.name[1:] == (version, plural))

    def decoded(body):
        obj = resource.schema.normalize({"metadata": {"name": "x"}, **body})
        resource.strategy.default(obj)
        return resource.schema.normalize(obj)

    def reasons(body):
        return {error.reason for error in resource.strategy.validate_update(decoded(body), decoded(stored))}

    assert reasons(stored) == {TOLERATED}
    assert reasons(worse) - {TOLERATED}


@pytest.mark.slow
def test_a_restore_brings_back_an_object_with_the_faults_that_it_was_stored_with(start_server):
    server, path = start_server(), "/apis/networking.k8s.io/v1/namespaces/default/ingresses"
    spec = {"rules": [{"host": "lower.example.com"}]}
    server.api.must("POST", path, {"metadata": {"name": "old"}, "spec": spec})
    with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database, database:
        database.execute(
            "UPDATE controlplane_log SET body = CAST(replace(body, 'lower', 'UPPER') AS BLOB)"
            " WHERE resource LIKE 'ingress%'"
        )
    server.api.must("DELETE", f"{path}/old")

    target = {"apiVersion": "networking.k8s.io/v1", "resource": "ingresses", "namespace": "default", "name": "old"}
    server.api.must("POST", "/apis/controlplane.internal/v1/restores", target)

    assert server.api.must("GET", f"{path}/old")["spec"]["rules"] == [{"host": "UPPER.example.com"}]

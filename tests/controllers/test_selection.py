"""`serve --controllers`."""

import pytest

from controlplane.config.controllers import doubts, switched_off
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("choices", "namespace_runs", "disruption_runs"),
    [
        (["*"], True, True),
        ([], False, False),
        (["-*"], False, False),
        (["namespace"], True, False),
        (["*", "-namespace-controller"], False, True),
        (["-namespace", "namespace", "disruption-controller"], False, True),
    ],
)
def test_the_syntax_is_kubernetes(choices, namespace_runs, disruption_runs):
    off = switched_off(choices)

    assert ("namespace" not in off, "disruption" not in off) == (namespace_runs, disruption_runs)


@pytest.mark.parametrize(
    ("choices", "count"), [(["-namespace"], 1), (["deployment"], 1), (["*", "-namespace"], 0), (["-*"], 0)]
)
def test_a_list_that_probably_does_not_do_what_was_meant_is_warned_of(choices, count):
    assert len(list(doubts(choices, simulates_workloads=False))) == count


@pytest.mark.slow
def test_a_controller_that_is_left_out_does_nothing_and_why_says_so(start_server):
    api = start_server("--controllers=*,-pvc-protection").api
    namespace = api.create_namespace()
    claims = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims"
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.must("POST", claims, {"metadata": {"name": "data"}, "spec": spec})

    api.must("DELETE", f"{claims}/data")

    eventually(lambda: api.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/default").code == 200)
    assert api.must("POST", "/settle")["state"] == "Settled"
    target = {"apiVersion": "v1", "resource": "persistentvolumeclaims", "namespace": namespace, "name": "data"}
    [cause] = api.must("POST", "/apis/controlplane.internal/v1/explanations", target)["causes"]
    assert "--controllers leaves out" in cause["message"]


@pytest.mark.slow
def test_an_empty_list_leaves_only_what_kube_apiserver_does_itself(start_server):
    api = start_server("--controllers=", "--simulate-workloads").api

    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    for kind in ("deployments", "replicasets", "statefulsets", "daemonsets"):
        api.must("POST", f"/apis/apps/v1/namespaces/default/{kind}", {"metadata": {"name": "web"}, "spec": spec})

    assert api.must("POST", "/settle")["state"] == "Settled"

    for path in ("/api/v1/pods", "/api/v1/serviceaccounts", "/apis/apps/v1/controllerrevisions"):
        assert api.must("GET", path)["items"] == []
    assert len(api.must("GET", "/apis/apps/v1/replicasets")["items"]) == 1

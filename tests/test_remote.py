"""The HTTP client: kubeconfigs, names as kubectl reads them, and the verbs."""

import os

import pytest
import yaml

from controlplane.remote import kubeconfig
from controlplane.remote.discovery import Discovery
from controlplane.remote.transport import ApiError, Transport
from controlplane.testing.client import Client


@pytest.fixture
def transport(server, namespace, tmp_path, monkeypatch):
    """Through a context in one file of KUBECONFIG, which names the cluster and user of another."""
    context = {"name": "mine", "context": {"cluster": "controlplane", "user": "admin", "namespace": namespace}}
    (tmp_path / "first").write_text(yaml.dump({"current-context": "mine", "contexts": [context]}))
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join(map(str, (tmp_path / "no", tmp_path / "first", server.kubeconfig)))
    )
    return Transport(kubeconfig.load())


def test_the_first_file_sets_the_context_unless_one_is_asked_for(transport, namespace):
    assert transport.target.namespace == namespace
    assert kubeconfig.load(context="controlplane").namespace == "default"


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("current-context: controlplane", "", "no current-context"),
        ("current-context: controlplane", "current-context: other", "no context 'other'"),
        ("token:", "exec:", "uses exec, which is not supported"),
        ("token:", "tokenFile: missing\n    x:", "missing"),
        ("https://", "", "https://HOST"),
        ("-data: ", "-data: A", "cannot use the context"),
        ("namespace: default", "namespace: [a]", "namespace must be a string"),
        ("kind: Config", "kind: [", "cannot read"),
    ],
)
def test_a_bad_kubeconfig_is_refused_with_the_cause(server, tmp_path, old, new, says):
    (tmp_path / "config").write_text(server.kubeconfig.read_text().replace(old, new))

    with pytest.raises(kubeconfig.KubeconfigError, match=says):
        kubeconfig.load(tmp_path / "config")


def test_names_mean_what_they_mean_to_kubectl(transport):
    discovery = Discovery(transport)
    meanings = {
        ("v1", "Pod"): ("pods", "pod", "Pod", "po", "pods.v1."),
        ("v1", "Event"): ("events",),
        ("apps/v1", "Deployment"): ("deploy.apps", "deployments.v1.apps"),
        ("rbac.authorization.k8s.io/v1", "Role"): ("roles.rbac",),
    }

    for meaning, names in meanings.items():
        assert {discovery.named(name)[:2] for name in names} == {meaning}
    with pytest.raises(ApiError, match="no resource type"):
        discovery.named("pods.apps")


def test_each_verb_works_in_the_namespace_of_the_context(transport, namespace):
    client = Client(transport, Discovery(transport))
    obj = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"of": namespace}}}
    assert client.create(obj | {"data": {"x": "1"}})["metadata"]["namespace"] == namespace

    with pytest.raises(ApiError) as conflict:
        client.apply(obj | {"data": {"x": "2"}})
    assert (conflict.value.reason, conflict.value.status["details"]["causes"][0]["field"]) == ("Conflict", ".data.x")
    client.apply(obj | {"data": {"x": "2"}}, force=True)
    client.patch("v1", "ConfigMap", "a", {"data": {"y": "3"}})
    client.patch("v1", "ConfigMap", "a", [{"op": "add", "path": "/data/z", "value": "4"}], type="json")

    found = client.get("v1", "ConfigMap", "a")
    assert found["data"] == {"x": "2", "y": "3", "z": "4"}
    assert client.list("v1", "ConfigMap", all_namespaces=True, label_selector=f"of={namespace}") == [found]
    with pytest.raises(ValueError, match="must not be empty"):  # It would be the path of the whole collection.
        client.delete("v1", "ConfigMap", "")
    client.delete("v1", "ConfigMap", "a")
    for kind in ("ConfigMap", "Unheard"):
        with pytest.raises(ApiError, match="404 NotFound"):
            client.get("v1", kind, "a")

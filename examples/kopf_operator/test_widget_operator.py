"""Run with `pytest examples/kopf_operator`, after `pip install . pytest kopf lightkube`."""

import time
from pathlib import Path

import pytest
from kopf.testing import KopfRunner

HERE = Path(__file__).parent
WIDGET = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "cog"}, "spec": {"size": 1}}


@pytest.fixture
def operator(controlplane, monkeypatch):
    controlplane.install(HERE / "widgets.yaml")
    monkeypatch.setenv("KUBECONFIG", str(controlplane.kubeconfig))
    arguments = ["run", "--standalone", "--namespace", controlplane.namespace, str(HERE / "widget_operator.py")]
    with KopfRunner(arguments):
        yield


def eventually(condition, seconds=30):
    """`settle()` knows the server's own controllers. An operator is a client, so its work is polled for."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the operator did not get there"
        time.sleep(0.05)


def test_a_config_map_follows_its_widget(controlplane, operator):
    client = controlplane.client

    def sizes():
        return [each["data"]["size"] for each in client.list("v1", "ConfigMap", field_selector="metadata.name=cog")]

    client.create(WIDGET)
    eventually(lambda: sizes() == ["1"])

    client.patch("example.com/v1", "Widget", "cog", {"spec": {"size": 2}})
    eventually(lambda: sizes() == ["2"])

    client.delete("example.com/v1", "Widget", "cog")
    controlplane.settle()
    assert sizes() == []

"""The real helm, through the life of a release."""

import subprocess
from pathlib import Path

import pytest

from tests.support.programs import require

CHART = Path(__file__).parent / "chart"


@pytest.fixture
def helm(server, namespace, tmp_path):
    def run(*arguments):
        command = [require("helm"), *arguments, f"--namespace={namespace}", "--wait", "--timeout=30s"]
        env = {"HOME": str(tmp_path), "KUBECONFIG": str(server.kubeconfig)}
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, f"helm {arguments}\n{result.stdout}{result.stderr}"

    return run


@pytest.mark.parametrize("mode", ["--server-side=true", "--server-side=false"])
def test_a_release_is_installed_upgraded_rolled_back_and_uninstalled(helm, api, namespace, mode):
    def stored(resource):
        items = api.must("GET", f"/api/v1/namespaces/{namespace}/{resource}")["items"]
        return {item["metadata"]["name"]: item.get("data") for item in items}

    helm("install", "greeter", CHART, mode)
    helm("upgrade", "greeter", CHART, mode, "--set=greeting=hi,exposed=false")

    assert stored("configmaps")["settings"] == {"greeting": "hi"}
    assert stored("configmaps")["hook"] == {"revision": "2"}
    assert stored("services") == {}

    helm("rollback", "greeter", "1")

    assert stored("configmaps")["settings"] == {"greeting": "hello"}
    assert list(stored("services")) == ["web"]

    helm("uninstall", "greeter")

    assert "settings" not in stored("configmaps")
    assert stored("services") == stored("secrets") == {}

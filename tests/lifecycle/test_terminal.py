"""What the commands print of other people's text."""

import subprocess
import sys


def test_a_name_in_a_refusal_cannot_steer_the_terminal(server, api, namespace):
    roles, name = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/roles", "a\x1bcb"
    api.must("POST", roles, {"metadata": {"name": name, "finalizers": ["example.com/hold"]}})
    api.must("DELETE", f"{roles}/a%1Bcb")

    command = [sys.executable, "manage.py", "restore", f"role/{name}", "-n", namespace]
    result = subprocess.run([*command, "--kubeconfig", server.kubeconfig], capture_output=True, text=True, timeout=120)
    api.must("PUT", f"{roles}/a%1Bcb", {"metadata": {"name": name}})

    assert result.returncode == 1
    assert r"a\x1bcb" in result.stderr
    assert "\x1b" not in result.stderr

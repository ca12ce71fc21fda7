"""Users, their tokens and their grants, for the tests of who is calling."""

import subprocess
import uuid

from tests.support.server import MANAGE, environment

RBAC = "/apis/rbac.authorization.k8s.io/v1"
WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def run(data_dir, *arguments, stdin=""):
    command = [*MANAGE, *arguments, "--data-dir", str(data_dir)]
    return subprocess.run(command, input=stdin, env=environment(), capture_output=True, text=True, timeout=60)


def must(server, *arguments, stdin=""):
    result = run(server.data_dir, *arguments, stdin=stdin)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def in_python(server, script):
    """Run a script that has `people` and `plane`, beside the server. One process does the work of many commands."""
    prelude = "from controlplane import project; from controlplane.auth import people; plane = project.plane()"
    command = [*MANAGE, "shell", "--no-imports", "-c", f"{prelude}\n{script}"]
    env = environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)})
    return subprocess.check_output(command, env=env, text=True, timeout=60).splitlines()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def codes_on_new_connections(api, token):
    """The statuses that a token gets. Each connection may reach another worker."""
    codes = set()
    for _ in range(8):
        with api.stream("/version", bearer(token)) as response:
            codes.add(response.status)
    return codes


def let_watch(api, namespace, kind, name):
    """Grant a watch on the namespace's config maps, and return its path."""
    role = {"metadata": {"name": "r"}, "rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["watch"]}]}
    binding = {"roleRef": {"kind": "Role", "name": "r"}, "subjects": [{"kind": kind, "name": name}]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/roles", role)
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", {"metadata": {"name": "r"}, **binding})
    return f"/api/v1/namespaces/{namespace}/configmaps?watch=true"


def add_config_map(api, namespace, name):
    api.must("POST", f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": name}})


def account_token(api, namespace, name="robot"):
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    api.must("POST", accounts, {"metadata": {"name": name}})
    return api.must("POST", f"{accounts}/{name}/token", {})["status"]["token"]

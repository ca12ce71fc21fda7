"""Callers who may edit one namespace, and nothing else."""

from tests.support.api import Api
from tests.support.waiting import eventually


def editor_token(api: Api, namespace: str, name: str = "editor") -> str:
    """Of a new service account."""
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    api.must("POST", accounts, {"metadata": {"name": name}})
    binding = {
        "metadata": {"name": name},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "edit"},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    }
    api.must("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings", binding)
    token = api.must("POST", f"{accounts}/{name}/token", {"spec": {}})["status"]["token"]
    eventually(lambda: api.get(accounts, {"Authorization": f"Bearer {token}"}).code == 200)
    return token

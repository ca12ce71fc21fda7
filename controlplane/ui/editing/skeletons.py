"""What the editor holds when a new object is begun."""

from controlplane.ui.editing import drafts
from controlplane.ui.editing.schemas import schema_of
from resources.machinery.meta import Object
from resources.registry.resource import Resource

_DEPTH = 6
_LABELS = {"app": "example"}
_POD = {"containers": [{"name": "main", "image": "nginx:stable"}]}
_WORKLOAD = {"selector": {"matchLabels": _LABELS}, "template": {"metadata": {"labels": _LABELS}, "spec": _POD}}
_TASK = {"name": "main", "image": "busybox:stable", "command": ["echo", "hello"]}
_JOB = {"template": {"spec": {"restartPolicy": "Never", "containers": [_TASK]}}}
_VOLUME = {"accessModes": ["ReadWriteOnce"]}
_RBAC = "rbac.authorization.k8s.io"
_RULES = {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch"]}]}
_BINDING = {
    "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "view"},
    "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": "example"}],
}
_SPEC_SCHEMA = {"type": "object", "properties": {"size": {"type": "integer", "description": "How large it is."}}}
_SCHEMA = {"openAPIV3Schema": {"type": "object", "properties": {"spec": _SPEC_SCHEMA}}}
_EXAMPLES: dict[str, Object] = {
    "configmaps": {"data": {"key": "value"}},
    "secrets": {"type": "Opaque", "stringData": {"key": "value"}},
    "pods": {"spec": _POD},
    "services": {"spec": {"selector": _LABELS, "ports": [{"port": 80, "targetPort": 80}]}},
    "persistentvolumeclaims": {"spec": _VOLUME | {"resources": {"requests": {"storage": "1Gi"}}}},
    "persistentvolumes": {"spec": {**_VOLUME, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}},
    "resourcequotas": {"spec": {"hard": {"pods": "10"}}},
    "daemonsets.apps": {"spec": _WORKLOAD},
    **{
        f"{kind}.apps": {"spec": {"replicas": 1, **_WORKLOAD}}
        for kind in ("deployments", "replicasets", "statefulsets")
    },
    "jobs.batch": {"spec": _JOB},
    "cronjobs.batch": {"spec": {"schedule": "0 * * * *", "jobTemplate": {"spec": _JOB}}},
    "poddisruptionbudgets.policy": {"spec": {"minAvailable": 1, "selector": {"matchLabels": _LABELS}}},
    **{f"{kind}.{_RBAC}": _RULES for kind in ("roles", "clusterroles")},
    **{f"{kind}.{_RBAC}": _BINDING for kind in ("rolebindings", "clusterrolebindings")},
    "customresourcedefinitions.apiextensions.k8s.io": {
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": _SCHEMA}],
        },
    },
}


def skeleton(resource: Resource, namespace: str) -> str:
    schema = schema_of(resource) if resource.definition else resource.schema.tree
    body = _EXAMPLES.get(resource.name.group_resource) or _required(schema, _DEPTH, "spec")
    metadata = {"name": "", **(body.get("metadata") or {}), **({"namespace": namespace} if namespace else {})}
    head = {"apiVersion": resource.api_version, "kind": resource.kind.kind, "metadata": metadata}
    rest = {name: value for name, value in body.items() if name not in head}
    return "".join(drafts.write(part) for part in (head, rest) if part)


def _required(schema: Object, depth: int, *also: str) -> Object:
    """A value that is still to be chosen is null, which the server takes for missing."""
    wanted = {*schema.get("required", ()), *also}
    return {
        name: _required(member, depth - 1) if depth and member.get("type") == "object" else member.get("default")
        for name, member in schema.get("properties", {}).items()
        if name in wanted
    }

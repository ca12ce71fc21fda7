"""The roles and bindings that every server has. Each start puts back what they lack."""

from collections.abc import Callable, Iterator

from controlplane.auth.identity import AUTHENTICATED, UNAUTHENTICATED
from controlplane.auth.rbac import PUBLIC_ROLE, PUBLIC_RULE
from resources.client import Client
from resources.kinds.rbac.aggregation import gathered_rules, selectors_of
from resources.kinds.rbac.bindings import GROUP
from resources.kinds.rbac.roles import EVERYTHING
from resources.kinds.rbac.rules import rules_of
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLES, GroupVersionResource, ObjectKey
from resources.registry.access import MASTERS

AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"  # "false" keeps an object as its owner left it

_READ = "get list watch"
_WRITE = "create delete deletecollection patch update"


def _rule(verbs: str, group: str, resources: str) -> Object:
    """`pods+status+log` stands for pods, pods/status and pods/log."""
    names = []
    for resource, *subresources in (entry.split("+") for entry in resources.split()):
        names += [resource, *(f"{resource}/{subresource}" for subresource in subresources)]
    return {"verbs": sorted(verbs.split()), "apiGroups": [group], "resources": sorted(names)}


def _table(verbs: str, resources_by_group: dict[str, str]) -> list[Object]:
    return [_rule(verbs, group, resources) for group, resources in resources_by_group.items()]


_VIEW = _table(
    _READ,
    {
        "": "bindings configmaps endpoints events limitranges namespaces+status persistentvolumeclaims+status "
        "pods+log+status replicationcontrollers+scale+status resourcequotas+status serviceaccounts services+status",
        "apps": "controllerrevisions daemonsets+status deployments+scale+status replicasets+scale+status "
        "statefulsets+scale+status",
        "autoscaling": "horizontalpodautoscalers+status",
        "batch": "cronjobs+status jobs+status",
        "discovery.k8s.io": "endpointslices",
        "extensions": "daemonsets+status deployments+scale+status ingresses+status networkpolicies "
        "replicasets+scale+status replicationcontrollers/scale",
        "networking.k8s.io": "ingresses+status networkpolicies",
        "policy": "poddisruptionbudgets+status",
        "resource.k8s.io": "resourceclaims+status resourceclaimtemplates",
    },
)
_EDIT = [
    _rule(f"{_READ} {_WRITE}", "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
    _rule(f"{_READ} {_WRITE}", "coordination.k8s.io", "leases"),
    _rule("create", "", "pods/eviction serviceaccounts/token"),
    _rule("impersonate", "", "serviceaccounts"),
    _rule("history", "*", "*"),  # it shows only what `get` is granted on as well
    *_table(
        _WRITE,
        {
            "": "configmaps events persistentvolumeclaims pods replicationcontrollers+scale serviceaccounts services",
            "apps": "daemonsets deployments+rollback+scale replicasets+scale statefulsets+scale",
            "autoscaling": "horizontalpodautoscalers",
            "batch": "cronjobs jobs",
            "extensions": "daemonsets deployments+rollback+scale ingresses networkpolicies replicasets+scale "
            "replicationcontrollers/scale",
            "networking.k8s.io": "ingresses networkpolicies",
            "policy": "poddisruptionbudgets",
            "resource.k8s.io": "resourceclaims resourceclaimtemplates",
        },
    ),
]
_ADMIN = [
    _rule("protect", "*", "*"),
    _rule("create", "authorization.k8s.io", "localsubjectaccessreviews"),
    _rule(f"{_READ} {_WRITE}", GROUP, "rolebindings roles"),
]
# Each is an aggregate of the rules beside it and of the one before it.
_LADDER = (("view", _VIEW, "edit"), ("edit", _EDIT, "admin"), ("admin", _ADMIN, ""))

_DISCOVERY = "/api /api/* /apis /apis/* /docs/schemas/* /healthz /livez /openapi /openapi/* /readyz /version /version/"
_ISSUER_DISCOVERY = (
    "/.well-known/openid-configuration /.well-known/openid-configuration/ /openid/v1/jwks /openid/v1/jwks/"
)
# Each has the groups to which a binding of the same name gives it.
_PLAIN: dict[str, tuple[list[Object], tuple[str, ...]]] = {
    "cluster-admin": (list(EVERYTHING), (MASTERS,)),
    "system:discovery": ([{"verbs": ["get"], "nonResourceURLs": _DISCOVERY.split()}], (AUTHENTICATED,)),
    "system:basic-user": (
        _table(
            "create",
            {
                "authorization.k8s.io": "selfsubjectaccessreviews selfsubjectrulesreviews",
                "authentication.k8s.io": "selfsubjectreviews",
            },
        ),
        (AUTHENTICATED,),
    ),
    # Each of these shows and writes only what the caller's other grants allow.
    "system:lifecycle-user": (
        [_rule("create", "controlplane.internal", "applies explanations histories previews restores searches")],
        (AUTHENTICATED,),
    ),
    PUBLIC_ROLE: ([PUBLIC_RULE], (AUTHENTICATED, UNAUTHENTICATED)),
    "system:service-account-issuer-discovery": (
        [{"verbs": ["get"], "nonResourceURLs": _ISSUER_DISCOVERY.split()}],
        ("system:serviceaccounts",),
    ),
    "system:auth-delegator": (
        _table("create", {"authentication.k8s.io": "tokenreviews", "authorization.k8s.io": "subjectaccessreviews"}),
        (),
    ),
}
_EVENTS = {**_rule("create patch update", "", "events"), "apiGroups": ["", "events.k8s.io"]}
_READ_CLASSES = _rule(_READ, "storage.k8s.io", "storageclasses")
_MONITORING = "/healthz /healthz/* /livez /livez/* /metrics /metrics/slis /readyz /readyz/*"
# Charts bind their own service accounts to these. They are given to nobody.
_FOR_ADD_ONS = {
    "system:heapster": _table(_READ, {"": "events namespaces nodes pods", "extensions": "deployments"}),
    "system:kube-aggregator": [_rule(_READ, "", "endpoints services")],
    "system:kube-dns": [_rule("list watch", "", "endpoints services")],
    "system:kubelet-api-admin": [
        _rule(_READ, "", "nodes"),
        _rule("proxy", "", "nodes"),
        _rule("*", "", "nodes/log nodes/metrics nodes/proxy nodes/stats"),
        _rule("*", "", "nodes/configz nodes/healthz nodes/pods"),
    ],
    "system:monitoring": [
        {"verbs": ["get"], "nonResourceURLs": _MONITORING.split()},
        _rule("get", "", "nodes/metrics"),
    ],
    "system:node-bootstrapper": [_rule(f"create {_READ}", "certificates.k8s.io", "certificatesigningrequests")],
    "system:node-problem-detector": [_rule("get", "", "nodes"), _rule("patch", "", "nodes/status"), _EVENTS],
    "system:node-proxier": [
        _rule("list watch", "", "endpoints services"),
        _rule(_READ, "", "nodes"),
        _EVENTS,
        *_table("list watch", {"networking.k8s.io": "servicecidrs", "discovery.k8s.io": "endpointslices"}),
    ],
    "system:persistent-volume-provisioner": [
        _rule(f"create delete {_READ}", "", "persistentvolumes"),
        _rule(f"update {_READ}", "", "persistentvolumeclaims"),
        _READ_CLASSES,
        _rule("watch", "", "events"),
        _EVENTS,
    ],
    "system:volume-scheduler": [
        _rule(f"patch update {_READ}", "", "persistentvolumes"),
        _READ_CLASSES,
        _rule(f"patch update {_READ}", "", "persistentvolumeclaims"),
    ],
}


def ensure_default_roles(client: Client) -> None:
    _ensure(client, CLUSTER_ROLES, _roles(), _top_up_role)
    _ensure(client, CLUSTER_ROLE_BINDINGS, list(_bindings()), _top_up_binding)
    reader = {
        "metadata": _metadata("extension-apiserver-authentication-reader") | {"namespace": "kube-system"},
        "rules": [_rule(_READ, "", "configmaps") | {"resourceNames": ["extension-apiserver-authentication"]}],
    }
    _ensure(client, ROLES, [reader], _top_up_role)


def extend_default_role(client: Client, role: str, resource: str, rules: list[Object]) -> None:
    """Make these the rules that `view` or `edit` has for a custom resource. Those above it get them too."""
    key = ObjectKey("", f"controlplane:aggregate-to-{role}:{resource}")
    stored = client.get_or_none(CLUSTER_ROLES, key)
    if stored and meta.annotations(stored).get(AUTOUPDATE) == "false":
        return
    if rules:
        kind = {"apiVersion": CLUSTER_ROLES.api_version, "kind": "ClusterRole"}
        client.apply(CLUSTER_ROLES, kind | {"metadata": _metadata(key.name, role), "rules": rules}, force=True)
    elif stored:
        client.delete(CLUSTER_ROLES, key)


def _part_of(aggregate: str) -> dict[str, str]:
    return {f"{GROUP}/aggregate-to-{aggregate}": "true"} if aggregate else {}


def _metadata(name: str, aggregate: str = "") -> Object:
    labels = {"kubernetes.io/bootstrapping": "rbac-defaults", **_part_of(aggregate)}
    return {"name": name, "labels": labels, "annotations": {AUTOUPDATE: "true"}}


def _roles() -> list[Object]:
    roles: list[Object] = [{"metadata": _metadata(name), "rules": rules} for name, (rules, _) in _PLAIN.items()]
    roles += [{"metadata": _metadata(name), "rules": rules} for name, rules in _FOR_ADD_ONS.items()]
    for name, rules, above in _LADDER:
        roles.append({"metadata": _metadata(f"system:aggregate-to-{name}", name), "rules": rules})
        selectors = [{"matchLabels": _part_of(name)}]
        aggregate = {"metadata": _metadata(name, above), "aggregationRule": {"clusterRoleSelectors": selectors}}
        roles.append({**aggregate, "rules": gathered_rules(aggregate, roles)})
    return roles


def _bindings() -> Iterator[Object]:
    for name, (_, groups) in _PLAIN.items():
        if groups:
            yield {
                "metadata": _metadata(name),
                "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": name},
                "subjects": [{"apiGroup": GROUP, "kind": "Group", "name": group} for group in groups],
            }


def _ensure(
    client: Client, resource: GroupVersionResource, defaults: list[Object], top_up: Callable[[Object, Object], None]
) -> None:
    for default in defaults:
        stored = client.get_or_none(resource, meta.key_of(default))
        if stored is None:
            client.create(resource, default)
        elif meta.annotations(stored).get(AUTOUPDATE) != "false":
            obj = meta.clone(stored)
            for part in ("labels", "annotations"):
                obj["metadata"][part] = default["metadata"][part] | obj["metadata"].get(part, {})
            top_up(obj, default)
            if obj != stored:
                client.update(resource, obj)


def _top_up_role(role: Object, default: Object) -> None:
    if selectors := selectors_of(default):
        role["aggregationRule"] = {"clusterRoleSelectors": _joined(selectors_of(role), selectors)}
    else:
        role.pop("aggregationRule", None)
        role["rules"] = _joined(rules_of(role), default["rules"])


def _top_up_binding(binding: Object, default: Object) -> None:
    if binding["roleRef"] == default["roleRef"]:  # Its subjects must not gain a role that was never meant for them.
        binding["subjects"] = _joined(binding.get("subjects", []), default["subjects"])


def _joined(present: list[Object], wanted: list[Object]) -> list[Object]:
    return [*present, *(item for item in wanted if item not in present)]

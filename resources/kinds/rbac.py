"""Roles and their bindings. They get their defaults and are stored, unvalidated."""

from resources.kinds.kind import Kind
from resources.machinery import syntax
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

GROUP = "rbac.authorization.k8s.io"


class RoleStrategy(Strategy):
    def __init__(self, *, namespaced: bool) -> None:
        self.options = Options(namespaced=namespaced, allow_create_on_update=True, finalizers_need_domain=True)

    def check_name(self, name: str) -> str | None:
        return syntax.path_segment(name)  # names such as `system:node` are usual


class BindingStrategy(RoleStrategy):
    def default(self, obj: Object) -> None:
        obj["roleRef"]["apiGroup"] = obj["roleRef"].get("apiGroup") or GROUP
        for subject in obj.get("subjects", ()):
            if subject["kind"] in ("User", "Group"):
                subject.setdefault("apiGroup", GROUP)


def _subjects(title: str, kind: str) -> Column:
    def show(subject: Object) -> str:
        return f"{subject.get('namespace', '')}/{subject['name']}" if kind == "ServiceAccount" else str(subject["name"])

    def cell(binding: Object) -> str:
        return ", ".join(show(subject) for subject in binding.get("subjects", ()) if subject["kind"] == kind)

    return Column(title, cell, f"The subjects of the kind {kind}.", priority=1)


BINDING_COLUMNS = (
    NAME,
    Column("Role", lambda obj: f"{obj['roleRef']['kind']}/{obj['roleRef']['name']}", "The role that it grants."),
    AGE,
    _subjects("Users", "User"),
    _subjects("Groups", "Group"),
    _subjects("ServiceAccounts", "ServiceAccount"),
)

KINDS = [
    Kind(GroupVersionResource(GROUP, "v1", "roles"), RoleStrategy(namespaced=True)),
    Kind(GroupVersionResource(GROUP, "v1", "clusterroles"), RoleStrategy(namespaced=False)),
    Kind(GroupVersionResource(GROUP, "v1", "rolebindings"), BindingStrategy(namespaced=True), BINDING_COLUMNS),
    Kind(GroupVersionResource(GROUP, "v1", "clusterrolebindings"), BindingStrategy(namespaced=False), BINDING_COLUMNS),
]

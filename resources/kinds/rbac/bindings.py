"""Role bindings and cluster role bindings."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from resources.kinds.rbac.escalation import GrantingStrategy
from resources.kinds.rbac.rules import rules_of
from resources.machinery import field, syntax
from resources.machinery.errors import NotFound, about
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import CLUSTER_ROLES, ROLES, ObjectKey
from resources.machinery.validation import Errors, validate_immutable, validate_one_of, validate_syntax
from resources.registry.access import Access
from resources.registry.columns import AGE, NAME, Column

if TYPE_CHECKING:
    from resources.registry.call import Call

GROUP = ROLES.group
_ROLE_REF = Path("roleRef")
_SUBJECT_GROUPS = {"ServiceAccount": "", "User": GROUP, "Group": GROUP}


class BindingStrategy(GrantingStrategy):
    def __init__(self, *, namespaced: bool) -> None:
        super().__init__(namespaced=namespaced)
        self._role_kinds = (
            {"Role": ROLES, "ClusterRole": CLUSTER_ROLES} if namespaced else {"ClusterRole": CLUSTER_ROLES}
        )

    def default(self, obj: Object) -> None:
        obj["roleRef"]["apiGroup"] = obj["roleRef"].get("apiGroup") or GROUP
        for subject in obj.get("subjects", ()):
            if group := _SUBJECT_GROUPS.get(subject["kind"]):
                subject.setdefault("apiGroup", group)

    def rules_to_hold(self, obj: Object, old: Object | None, call: "Call") -> Iterable[Object]:
        roles, name = self._role_kinds.get(obj["roleRef"]["kind"]), obj["roleRef"]["name"]
        if roles is None:  # for validation to refuse
            return ()
        if call.context.allows(Access.to("bind", roles, ObjectKey(call.key.namespace, name))):
            return ()
        role = call.sibling(roles, ObjectKey(call.key.namespace if roles == ROLES else "", name)).find()
        if role is None:  # Kubernetes' details have the binding's resource, with the role's name.
            raise NotFound(NotFound.of(roles, name).message, about(call.resource.name, name))
        return rules_of(role.object)

    def validate(self, obj: Object) -> Errors:
        reference = obj["roleRef"]
        yield from validate_one_of(reference["apiGroup"], (GROUP,), _ROLE_REF.child("apiGroup"))
        yield from validate_one_of(reference["kind"], self._role_kinds, _ROLE_REF.child("kind"))
        if reference["name"]:
            yield from validate_syntax(self.check_name, reference["name"], _ROLE_REF.child("name"))
        else:
            yield field.required(_ROLE_REF.child("name"))
        for position, subject in enumerate(obj.get("subjects", ())):
            yield from self._validate_subject(subject, Path("subjects").index(position))

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from self.validate(obj)
        yield from validate_immutable(obj["roleRef"], old["roleRef"], _ROLE_REF)

    def _validate_subject(self, subject: Object, path: Path) -> Errors:
        kind, name = subject["kind"], subject["name"]
        if not name:
            yield field.required(path.child("name"))
        if kind not in _SUBJECT_GROUPS:
            yield field.not_supported(path.child("kind"), kind, _SUBJECT_GROUPS)
            return
        if name and kind == "ServiceAccount":
            yield from validate_syntax(syntax.dns_subdomain, name, path.child("name"))
        yield from validate_one_of(subject.get("apiGroup", ""), (_SUBJECT_GROUPS[kind],), path.child("apiGroup"))
        if kind == "ServiceAccount" and not self.options.namespaced and not subject.get("namespace"):
            yield field.required(path.child("namespace"))


def _subjects(title: str, kind: str) -> Column:
    def show(subject: Object) -> str:
        return f"{subject.get('namespace', '')}/{subject['name']}" if kind == "ServiceAccount" else str(subject["name"])

    def cell(binding: Object) -> str:
        return ", ".join(show(subject) for subject in binding.get("subjects", ()) if subject["kind"] == kind)

    return Column(title, cell, f"The subjects of the kind {kind}.", priority=1)


COLUMNS = (
    NAME,
    Column("Role", lambda obj: f"{obj['roleRef']['kind']}/{obj['roleRef']['name']}", "The role that it grants."),
    AGE,
    _subjects("Users", "User"),
    _subjects("Groups", "Group"),
    _subjects("ServiceAccounts", "ServiceAccount"),
)

"""Who holds which role where, and granting and withdrawing one. It all goes through RoleBindings, as the visitor."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from controlplane.ui.visit import Visit
from resources.client import Client
from resources.kinds.rbac.covering import TooIntricate, uncovered
from resources.kinds.rbac.rules import rules_of
from resources.machinery import meta
from resources.machinery.errors import Conflict, Forbidden, NotFound
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES, ObjectKey
from resources.registry.access import Access, User, service_account
from resources.registry.options import DeleteOptions
from resources.storage.query import Query

_DEFAULT_ROLES = {
    "view": "look at most things, but not at Secrets",
    "edit": "create, change and delete most things",
    "admin": "edit, and grant roles to others",
}
_ATTEMPTS = 5


class Subject(NamedTuple):
    kind: str  # User or Group. A service account is the user that it acts as.
    name: str

    @classmethod
    def of(cls, subject: Object, namespace: str) -> "Subject":
        if subject["kind"] != "ServiceAccount":
            return cls(subject["kind"], subject["name"])
        return cls("User", service_account(ObjectKey(subject.get("namespace") or namespace, subject["name"])).name)

    def covers(self, user: User) -> bool:
        return self.name in user.groups if self.kind == "Group" else self.name == user.name


class RoleRef(NamedTuple):
    kind: str
    name: str

    @property
    def hint(self) -> str:
        return "a role of this namespace" if self.kind == "Role" else _DEFAULT_ROLES.get(self.name, "")


class Grant(NamedTuple):
    namespace: str  # empty for all
    subject: Subject
    role: RoleRef


def grants(visit: Visit, namespaces: Iterable[str]) -> dict[Grant, list[Object]]:
    """In order, each with the bindings that make it. "" stands for every namespace."""
    return _by_grant(binding for namespace in namespaces for binding in visit.client.list(ROLE_BINDINGS, namespace))


def cluster_grants(visit: Visit) -> dict[Grant, list[Object]]:
    """Without the server's own roles, and empty for a person who may not see them."""
    if not visit.context.allows(Access.to("list", CLUSTER_ROLE_BINDINGS, ObjectKey("", ""))):
        return {}
    bindings = visit.client.list(CLUSTER_ROLE_BINDINGS)
    return _by_grant(each for each in bindings if not each["roleRef"]["name"].startswith("system:"))


def _by_grant(bindings: Iterable[Object]) -> dict[Grant, list[Object]]:
    found = defaultdict(list)
    for binding in bindings:
        namespace, role = meta.key_of(binding).namespace, binding["roleRef"]
        for subject in {Subject.of(each, namespace) for each in binding.get("subjects", ())}:
            found[Grant(namespace, subject, RoleRef(role["kind"], role["name"]))].append(binding)
    return dict(sorted(found.items()))


def grantable(visit: Visit, namespace: str) -> list[RoleRef]:
    """The roles that the person may know of and hand out, the usual ones first."""
    found = []
    for kind, resource, scope in (("ClusterRole", CLUSTER_ROLES, ""), ("Role", ROLES, namespace)):
        for _, key in visit.client.keys(Query(resource.group_resource, scope)):
            role = RoleRef(kind, key.name)
            is_known = (not scope and key.name in _DEFAULT_ROLES) or any(
                visit.context.allows(Access.to(verb, resource, where))
                for verb, where in (("get", key), ("bind", ObjectKey(namespace, key.name)))
            )
            is_internal = not scope and key.name.startswith(("system:", "controlplane:"))
            if is_known and not is_internal and _may_bind(visit, namespace, role):
                found.append(role)
    usual = [RoleRef("ClusterRole", name) for name in _DEFAULT_ROLES]
    return [role for role in usual if role in found] + sorted(set(found) - set(usual))


def _may_bind(visit: Visit, namespace: str, role: RoleRef) -> bool:
    """Only for deciding what to offer: the write itself is checked for escalation."""
    context, resource = visit.context, ROLES if role.kind == "Role" else CLUSTER_ROLES
    if context.allows(Access.to("bind", resource, ObjectKey(namespace, role.name))):
        return True
    key = ObjectKey(namespace if resource == ROLES else "", role.name)
    stored = visit.plane.system_client("web-admin").get_or_none(resource, key)
    with suppress(TooIntricate):
        held = context.authorizer.rules_for(context.user, namespace)
        return stored is not None and not any(uncovered(held, rules_of(stored)))
    return False


def grant(visit: Visit, wanted: Grant) -> None:
    """In a binding of its own, so that no other subject's binding is touched."""
    namespace, subject, role = wanted
    if role not in grantable(visit, namespace):
        raise Forbidden(f"You cannot grant the role {show(role.name)}. It is gone, or allows more than you may do.")
    if wanted in grants(visit, [namespace]):
        return
    prefix = re.sub("[^a-z0-9]+", "-", f"{role.name}-{subject.name}-".lower()).lstrip("-") or "role-"
    binding = {
        "metadata": {"generateName": prefix[:58], "namespace": namespace},
        "roleRef": role._asdict(),
        "subjects": [subject._asdict()],
    }
    with visit.audited(Access.to("create", ROLE_BINDINGS, ObjectKey(namespace, ""))):
        visit.client.create(ROLE_BINDINGS, binding)


def may_withdraw(visit: Visit, held: Grant, bindings: list[Object]) -> bool:
    verbs = {meta.key_of(binding): _verb(binding, held) for binding in bindings}
    return (
        bool(held.namespace)
        and all(visit.context.allows(Access.to(verb, ROLE_BINDINGS, key)) for key, verb in verbs.items())
        and ("update" not in verbs.values() or _may_bind(visit, held.namespace, held.role))
    )


def withdraw(visit: Visit, held: Grant) -> None:
    """From every binding that makes the grant, all or none. Their other subjects stay, even one just added."""
    for _ in range(_ATTEMPTS):
        with suppress(Conflict, NotFound):
            _withdraw(visit, held, grants(visit, [held.namespace]).get(held, []))
            return
    raise Conflict("Its bindings keep changing. Try again.")


def _withdraw(visit: Visit, held: Grant, bindings: list[Object]) -> None:
    def write(client: Client) -> None:
        for binding in bindings:
            if _verb(binding, held) == "update":
                client.update(ROLE_BINDINGS, meta.clone(binding) | {"subjects": _others(binding, held)})
            else:
                unchanged = DeleteOptions(resource_version=binding["metadata"]["resourceVersion"])
                client.delete(ROLE_BINDINGS, meta.key_of(binding), unchanged)

    with ExitStack() as audited:
        for binding in bindings:
            audited.enter_context(visit.audited(Access.to(_verb(binding, held), ROLE_BINDINGS, meta.key_of(binding))))
        visit.client.atomically(write)


def _verb(binding: Object, held: Grant) -> str:
    """A binding goes with its last subject, unless a finalizer would keep it, and so the role, in force."""
    return "update" if _others(binding, held) or binding["metadata"].get("finalizers") else "delete"


def _others(binding: Object, held: Grant) -> list[Object]:
    return [each for each in binding["subjects"] if Subject.of(each, held.namespace) != held.subject]

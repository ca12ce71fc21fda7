"""Decides what each user may do, from this process's caches of the roles and bindings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from controlplane.auth.identity import ANONYMOUS_NAME, UNAUTHENTICATED
from resources.kinds.rbac.rules import Rule, rules_of
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES, ObjectKey
from resources.registry.access import MASTERS, Access, User, service_account
from resources.storage.object_cache import ObjectCache
from resources.storage.rows import Row
from resources.storage.store import Store

PUBLIC_ROLE = "system:public-info-viewer"
PUBLIC_RULE = {"verbs": ["get"], "nonResourceURLs": ["/healthz", "/livez", "/readyz", "/version", "/version/"]}

_Holder = tuple[str, str, str]  # the namespace or "" for everywhere, User or Group, and the name


class Role(NamedTuple):
    written: Sequence[Object]
    rules: tuple[Rule, ...]

    @classmethod
    def of(cls, rules: Sequence[Object]) -> "Role":
        return cls(rules, tuple(map(Rule.of, rules)))


class Grant(NamedTuple):
    """What a binding gives to one of its subjects."""

    binding: ObjectKey
    role_kind: str
    role_name: str
    subject: Object

    @property
    def holder(self) -> _Holder:
        namespace, subject = self.binding.namespace, self.subject
        if subject["kind"] == "ServiceAccount":
            account = ObjectKey(subject.get("namespace", namespace), subject["name"])
            return namespace, "User", service_account(account).name
        return namespace, subject["kind"], subject["name"]

    def __str__(self) -> str:
        """In the form that tools read from a review, where a name comes before its namespace."""
        (namespace, name), subject = self.binding, self.subject
        binding = f"RoleBinding {show(f'{name}/{namespace}')}" if namespace else f"ClusterRoleBinding {show(name)}"
        home = f"/{subject.get('namespace', namespace)}" if subject["kind"] == "ServiceAccount" else ""
        return (
            f"{binding} of {self.role_kind} {show(self.role_name)} to {subject['kind']} {show(subject['name'] + home)}"
        )


def _read_role(row: Row) -> Role:
    return Role.of(rules_of(row.parse()))


def _read_binding(row: Row) -> Mapping[_Holder, Grant]:
    obj, key = row.parse(), row.key
    grants = (Grant(key, obj["roleRef"]["kind"], obj["roleRef"]["name"], each) for each in obj.get("subjects", ()))
    return {grant.holder: grant for grant in grants}


_PUBLIC_GRANT = Grant(
    ObjectKey("", PUBLIC_ROLE), "ClusterRole", PUBLIC_ROLE, {"kind": "Group", "name": UNAUTHENTICATED}
)
_PUBLIC = Role.of([PUBLIC_RULE])


class RbacAuthorizer:
    def __init__(self, store: Store) -> None:
        self.allows_all = False  # to whoever has signed in, as --authorization-mode=AlwaysAllow asks under envtest
        self._roles = ObjectCache(store, ROLES.group_resource, _read_role)
        self._cluster_roles = ObjectCache(store, CLUSTER_ROLES.group_resource, _read_role)
        self._cluster_bindings = ObjectCache(store, CLUSTER_ROLE_BINDINGS.group_resource, _read_binding, index=iter)
        self._bindings = ObjectCache(store, ROLE_BINDINGS.group_resource, _read_binding, index=iter)

    def allows(self, user: User, access: Access) -> bool:
        return self.is_unrestricted(user) or self.grant_that_allows(user, access) is not None

    def is_unrestricted(self, user: User) -> bool:
        return MASTERS in user.groups or (self.allows_all and user.name != ANONYMOUS_NAME)

    def grant_that_allows(self, user: User, access: Access) -> Grant | None:
        for grant, role in self._grants(user, access.namespace):
            for rule in role.rules if role else ():
                if rule.allows(access):
                    return grant
        return None

    def rules_for(self, user: User, namespace: str) -> Sequence[Object]:
        return [rule for _, role in self._grants(user, namespace) if role for rule in role.written]

    def dangling_grants(self, user: User, namespace: str) -> list[Grant]:
        """Those of a user whose role does not exist."""
        return [grant for grant, role in self._grants(user, namespace) if role is None]

    def _grants(self, user: User, namespace: str) -> Iterator[tuple[Grant, Role | None]]:
        """Each role once, with one of the bindings through which the user has it."""
        if user.name == ANONYMOUS_NAME:  # No binding, however careless, opens the server to strangers.
            yield _PUBLIC_GRANT, _PUBLIC
            return
        seen = set()
        subjects = [("User", user.name), *(("Group", group) for group in user.groups)]
        for scope in ("", namespace) if namespace else ("",):
            for kind, name in subjects:
                holder = scope, kind, name
                for binding in (self._bindings if scope else self._cluster_bindings).having(holder):
                    grant = binding[holder]
                    if (reference := (grant.role_kind, grant.role_name)) not in seen:
                        seen.add(reference)
                        yield grant, self._role_of(grant)

    def _role_of(self, grant: Grant) -> Role | None:
        if grant.role_kind == "Role":
            return self._roles.get(f"{grant.binding.namespace}/{grant.role_name}")
        return self._cluster_roles.get(grant.role_name)

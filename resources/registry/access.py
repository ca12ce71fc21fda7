"""Who is asking, what they ask to do, and what decides whether they may."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from resources.machinery import syntax
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey

MASTERS = "system:masters"  # its members may do anything, whatever the roles say
_ACCOUNT_PREFIX = "system:serviceaccount:"


@dataclass(frozen=True)
class User:
    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def info(self) -> Object:
        """As a UserInfo."""
        extra = {key: list(values) for key, values in self.extra.items()}
        fields = {"username": self.name, "uid": self.uid, "groups": list(self.groups), "extra": extra}
        return {name: value for name, value in fields.items() if value}


def service_account(key: ObjectKey) -> User:
    """The name and the groups by which an account is known."""
    groups = ("system:serviceaccounts", f"system:serviceaccounts:{key.namespace}")
    return User(f"{_ACCOUNT_PREFIX}{key.namespace}:{key.name}", groups)


def account_named(user_name: str) -> ObjectKey | None:
    """The service account that a user's name stands for, if it has that form."""
    if not user_name.startswith(_ACCOUNT_PREFIX):
        return None
    namespace, _, name = user_name.removeprefix(_ACCOUNT_PREFIX).partition(":")
    return None if syntax.dns_label(namespace) or syntax.dns_subdomain(name) else ObjectKey(namespace, name)


class Access(NamedTuple):
    """A verb on a resource or, if `path` is set, on a path that is not one."""

    verb: str
    group: str = ""
    version: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    path: str = ""

    @classmethod
    def to(cls, verb: str, resource: GroupVersionResource, key: ObjectKey, subresource: str = "") -> "Access":
        # A namespace counts as lying inside itself, so that a role there can grant reading it.
        is_namespace = resource.resource == "namespaces" and not key.namespace
        return cls(verb, *resource, subresource, key.name if is_namespace else key.namespace, key.name)

    def refusal(self, user: User) -> Forbidden:
        who = f"User {show(user.name)} cannot {self.verb}"
        if self.path:
            return Forbidden(f"forbidden: {who} path {show(self.path)}", {})
        resource = "/".join(filter(None, (self.resource, self.subresource)))
        where = f"in the namespace {show(self.namespace)}" if self.namespace else "at the cluster scope"
        why = f"{who} resource {show(resource)} in API group {show(self.group)} {where}"
        return Forbidden.of(GroupVersionResource(self.group, self.version, self.resource), self.name, why)


class Authorizer(Protocol):
    def allows(self, user: User, access: Access) -> bool: ...

    def rules_for(self, user: User, namespace: str) -> Sequence[Object]:
        """The policy rules that a user holds in a namespace, or everywhere if it is empty."""

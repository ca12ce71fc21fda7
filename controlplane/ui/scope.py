"""The namespaces that a page is about: the one in its address, or else all that the person may see."""

from functools import cached_property

from resources.client import Client
from resources.machinery.names import NAMESPACES, ObjectKey
from resources.registry.access import Access, User
from resources.registry.context import Context
from resources.registry.resource import Resource
from resources.storage.query import Query

_OFFERED = 500


class Scope:
    def __init__(self, context: Context, namespace: str) -> None:
        self.context, self.namespace = context, namespace

    def where(self, verb: str, resource: Resource) -> list[str]:
        """The namespaces in which the person may do that. It is `[""]` for everywhere, and empty for nowhere."""
        widest = self.namespace if resource.namespaced else ""
        if self._may(verb, resource, widest):
            return [widest]
        if self.namespace or not resource.namespaced:
            return []
        return [name for name in self._with_roles if self._may(verb, resource, name)]

    @cached_property
    def offered(self) -> list[str]:
        """For a choice of namespace. It always has the present one."""
        return sorted({*self._visible[:_OFFERED], self.namespace} - {""})

    @property
    def default(self) -> str:
        """For a new object that names no namespace."""
        return self.namespace or ("default" if "default" in self._visible else next(iter(self._visible), "default"))

    @cached_property
    def is_missing(self) -> bool:
        """Whether the chosen namespace is known not to exist. Only those who may list namespaces are told."""
        return bool(self.namespace) and self._sees_all and self.namespace not in self._existing

    @cached_property
    def _visible(self) -> list[str]:
        return self._existing if self._sees_all else self._with_roles

    @cached_property
    def _sees_all(self) -> bool:
        return self.context.allows(Access.to("list", NAMESPACES, ObjectKey("", "")))

    @cached_property
    def _existing(self) -> list[str]:
        return sorted(key.name for _, key in Client.of(self.context).keys(Query(NAMESPACES.group_resource, "")))

    @cached_property
    def _with_roles(self) -> list[str]:
        return self.with_roles_of(self.context.user)

    def with_roles_of(self, user: User) -> list[str]:
        """The namespaces in which a user has rules beyond the ones that they have everywhere."""
        authorizer = self.context.authorizer
        everywhere = len(authorizer.rules_for(user, ""))
        return [name for name in self._existing if len(authorizer.rules_for(user, name)) > everywhere]

    def _may(self, verb: str, resource: Resource, namespace: str) -> bool:
        return self.context.allows(Access.to(verb, resource.name, ObjectKey(namespace, "")))

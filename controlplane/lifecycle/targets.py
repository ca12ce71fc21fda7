"""An object that may or may not exist, as these features name it to each other and to their callers."""

from typing import NamedTuple

from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.registry.access import Access
from resources.registry.context import Context
from resources.registry.resource import Resource

GROUP, VERSION = "controlplane.internal", "v1"


class Target(NamedTuple):
    resource: Resource
    key: ObjectKey

    def access(self, verb: str) -> Access:
        return Access.to(verb, self.resource.name, self.key)

    def readable_by(self, context: Context) -> bool:
        return context.allows(self.access("get"))

    @property
    def reference(self) -> Object:
        """As `ReferenceSerializer` describes it."""
        resource, (namespace, name) = self.resource, self.key
        where = {"resource": resource.name.resource, "namespace": namespace, "name": name}
        return {"apiVersion": resource.api_version, "kind": resource.kind.kind, **where}

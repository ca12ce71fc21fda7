"""A container is a namespace or a definition. Deleting one deletes the objects in it, whoever owns them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, NAMESPACES, PODS, ObjectKey
from resources.storage.query import Identity, Query

if TYPE_CHECKING:
    from resources.registry.catalog import Catalog

NAMESPACE, DEFINITION = CONTAINERS = NAMESPACES.group_resource, CUSTOM_RESOURCE_DEFINITIONS.group_resource


class StoredKey(NamedTuple):
    """Names one object of any kind, whether or not it exists."""

    resource: str  # as stored, such as `deployments.apps`
    key: ObjectKey

    @property
    def identity(self) -> Identity:
        return self.resource, str(self.key)


def containers_of(catalog: "Catalog", obj: StoredKey) -> Iterator[StoredKey]:
    if namespace := obj.key.namespace:
        yield StoredKey(NAMESPACE, ObjectKey("", namespace))
    if (resource := catalog.for_storage(obj.resource)) and resource.definition:
        yield StoredKey(DEFINITION, ObjectKey("", resource.definition.name))


def contents_of(catalog: "Catalog", resource: str, name: str) -> list[Query]:
    """The stages in which a container is emptied. Each begins once the one before it finds nothing."""
    if resource == NAMESPACE:  # Pods go first, so that none runs on without its policies or its secrets.
        pods = [Query(PODS.group_resource, name)] if catalog.for_storage(PODS.group_resource) else []
        return [*pods, Query(namespace=name)]
    if resource != DEFINITION:
        return []
    defined = catalog.for_storage(name)  # A definition that is named like a built-in resource contains nothing.
    return [Query(name)] if defined is None or defined.definition else []

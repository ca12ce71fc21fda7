"""The in-process client for typed objects. It takes all that `Client` takes, too."""

import builtins
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from controlplane.extensions.typed.resource import Resource
from resources.machinery import selectors
from resources.machinery.errors import NotFound
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey

if TYPE_CHECKING:  # Extensions can be imported before Django is set up.
    from resources.client import Client

R = TypeVar("R", bound=Resource)
Key = ObjectKey | str
Labels = Mapping[str, str] | str
Target = GroupVersionResource | type[Resource]


class TypedClient:
    """A key is an `ObjectKey`, "namespace/name", or a name in this client's namespace. Failures are StatusErrors."""

    def __init__(self, client: "Client", namespace: str = "") -> None:
        self._client, self._namespace = client, namespace or "default"

    @overload
    def get(self, resource: type[R], key: Key) -> R: ...
    @overload
    def get(self, resource: GroupVersionResource, key: Key) -> Object: ...
    def get(self, resource: Target, key: Key) -> Any:
        return _read(resource, self._client.get(*self._locate(resource, key)))

    @overload
    def get_or_none(self, resource: type[R], key: Key) -> R | None: ...
    @overload
    def get_or_none(self, resource: GroupVersionResource, key: Key) -> Object | None: ...
    def get_or_none(self, resource: Target, key: Key) -> Any:
        try:
            return self.get(resource, key)
        except NotFound:
            return None

    @overload
    def list(self, resource: type[R], namespace: str = "", *, labels: Labels = "") -> builtins.list[R]: ...
    @overload
    def list(
        self, resource: GroupVersionResource, namespace: str = "", *, labels: Labels = ""
    ) -> builtins.list[Object]: ...
    def list(self, resource: Target, namespace: str = "", *, labels: Labels = "") -> Any:
        """With no namespace, from all of them. `labels` are those to match, or a selector as kubectl takes it."""
        selector = selectors.parse_labels(labels) if isinstance(labels, str) else selectors.from_labels(labels)
        return [_read(resource, each) for each in self._client.list(_name(resource), namespace, labels=selector)]

    @overload
    def create(self, resource: R) -> R: ...
    @overload
    def create(self, resource: GroupVersionResource, obj: Object) -> Object: ...
    def create(self, resource: Any, obj: Any = None) -> Any:
        return _read(resource, self._client.create(*self._body(resource, obj)))

    @overload
    def update(self, resource: R, *, subresource: str = "") -> R: ...
    @overload
    def update(self, resource: GroupVersionResource, obj: Object, *, subresource: str = "") -> Object: ...
    def update(self, resource: Any, obj: Any = None, *, subresource: str = "") -> Any:
        return _read(resource, self._client.update(*self._body(resource, obj), subresource=subresource))

    @overload
    def apply(self, resource: R, *, force: bool = False, subresource: str = "") -> R: ...
    @overload
    def apply(
        self, resource: GroupVersionResource, config: Object, *, force: bool = False, subresource: str = ""
    ) -> Object: ...
    def apply(self, resource: Any, config: Any = None, *, force: bool = False, subresource: str = "") -> Any:
        """Server-side apply, which creates the object if it is missing."""
        return _read(
            resource,
            self._client.apply(*self._body(resource, config, applied=True), force=force, subresource=subresource),
        )

    @overload
    def patch(self, resource: type[R], key: Key, body: Object, *, subresource: str = "") -> R: ...
    @overload
    def patch(self, resource: GroupVersionResource, key: Key, body: Object, *, subresource: str = "") -> Object: ...
    def patch(self, resource: Target, key: Key, body: Object, *, subresource: str = "") -> Any:
        """A JSON merge patch."""
        return _read(resource, self._client.patch(*self._locate(resource, key), body, subresource=subresource))

    @overload
    def delete(self, resource: Resource) -> object: ...
    @overload
    def delete(self, resource: Target, key: Key) -> object: ...
    def delete(self, resource: Any, key: Any = None) -> object:
        if isinstance(resource, Resource):
            resource, key = type(resource), str(resource.key)
        return self._client.delete(*self._locate(resource, key))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """The server's own code meets this client in plugins, and uses more of it than is public."""
            return getattr(self._client, name)

    def _locate(self, resource: Target, key: Key) -> tuple[GroupVersionResource, ObjectKey]:
        name = _name(resource)
        if isinstance(key, str):
            key = ObjectKey.parse(key)
            if not key.namespace and self._client.catalog[name].namespaced:
                key = key._replace(namespace=self._namespace)
        return name, key

    def _body(
        self, resource: GroupVersionResource | Resource, obj: Object, applied: bool = False
    ) -> tuple[GroupVersionResource, Object]:
        if not isinstance(resource, Resource):
            return resource, obj
        obj = resource._to_apply() if applied else resource.to_dict()
        if resource.declaration.hub.namespaced:
            obj["metadata"].setdefault("namespace", self._namespace)
        return resource.resource, obj


def _name(resource: Target) -> GroupVersionResource:
    return resource if isinstance(resource, GroupVersionResource) else resource.resource


def _read(resource: Target | Resource, obj: Object) -> Any:
    return obj if isinstance(resource, GroupVersionResource) else resource.from_dict(obj)

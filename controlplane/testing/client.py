"""The fixture's client, for plain dicts and for typed objects. A namespace that is not given is the kubeconfig's."""

import builtins
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from controlplane.remote.discovery import Discovery
from controlplane.remote.transport import Transport
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey

if TYPE_CHECKING:  # A test with no class need not import pydantic.
    from controlplane.extensions.typed.resource import Resource

R = TypeVar("R", bound="Resource")
Key = ObjectKey | str
Patch = Object | list[Object]
PatchType = Literal["merge", "json", "strategic"]
Propagation = Literal["Background", "Foreground", "Orphan"]

_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


class Client:
    """Where a call takes `api_version, kind, name`, it also takes a class and a key, and then returns that class."""

    def __init__(self, transport: Transport, discovery: Discovery) -> None:
        self._request, self._discovery = transport.request, discovery
        self._namespace = transport.target.namespace

    @overload
    def create(self, obj: R) -> R: ...
    @overload
    def create(self, obj: Object) -> Object: ...
    def create(self, obj: Any) -> Any:
        body, (api_version, kind, _, namespace) = _taken_apart(obj)
        return _read(obj, self._request("POST", self._path(api_version, kind, None, namespace), body))

    @overload
    def update(self, obj: R, *, subresource: str | None = None) -> R: ...
    @overload
    def update(self, obj: Object, *, subresource: str | None = None) -> Object: ...
    def update(self, obj: Any, *, subresource: str | None = None) -> Any:
        body, identity = _taken_apart(obj)
        return _read(obj, self._request("PUT", self._path(*identity, subresource), body))

    @overload
    def apply(self, obj: R, *, field_manager: str = ..., force: bool = False) -> R: ...
    @overload
    def apply(self, obj: Object, *, field_manager: str = ..., force: bool = False) -> Object: ...
    def apply(self, obj: Any, *, field_manager: str = "controlplane", force: bool = False) -> Any:
        """Server-side apply."""
        body, identity = _taken_apart(obj if isinstance(obj, dict) else obj._to_apply())
        query, media_type = {"fieldManager": field_manager, "force": "true" if force else None}, "apply-patch+yaml"
        path = self._path(*identity)
        return _read(obj, self._request("PATCH", path, body, query=query, content_type=f"application/{media_type}"))

    @overload
    def get(self, cls: type[R], key: Key, /, *, namespace: str | None = None) -> R: ...
    @overload
    def get(self, api_version: str, kind: str, name: str, *, namespace: str | None = None) -> Object: ...
    def get(self, api_version: Any, kind: Any, name: str = "", *, namespace: str | None = None) -> Any:
        return _read(api_version, self._request("GET", self._path(*_identity(api_version, kind, name, namespace))))

    @overload
    def list(
        self,
        cls: type[R],
        /,
        *,
        namespace: str | None = None,
        all_namespaces: bool = False,
        labels: Mapping[str, str] = ...,
        label_selector: str | None = None,
        field_selector: str | None = None,
    ) -> builtins.list[R]: ...
    @overload
    def list(
        self,
        api_version: str,
        kind: str,
        *,
        namespace: str | None = None,
        all_namespaces: bool = False,
        labels: Mapping[str, str] = ...,
        label_selector: str | None = None,
        field_selector: str | None = None,
    ) -> builtins.list[Object]: ...
    def list(
        self,
        api_version: Any,
        kind: str = "",
        *,
        namespace: str | None = None,
        all_namespaces: bool = False,
        labels: Mapping[str, str] | None = None,
        label_selector: str | None = None,
        field_selector: str | None = None,
    ) -> Any:
        resource = self._discovery.of_kind(*_identity(api_version, kind, "", None)[:2])
        path = resource.path(None if all_namespaces else namespace or self._namespace)
        terms = [label_selector, *(f"{name}={value}" for name, value in (labels or {}).items())]
        query = {"labelSelector": ",".join(filter(None, terms)) or None, "fieldSelector": field_selector}
        head = {"apiVersion": resource.api_version, "kind": resource.kind}  # The items of built-in kinds lack it.
        return [_read(api_version, head | item) for item in self._request("GET", path, query=query)["items"]]

    @overload
    def patch(
        self,
        cls: builtins.type[R],
        key: Key,
        patch: Patch,
        /,
        *,
        namespace: str | None = None,
        subresource: str | None = None,
        type: PatchType = "merge",
    ) -> R: ...
    @overload
    def patch(
        self,
        api_version: str,
        kind: str,
        name: str,
        patch: Patch,
        *,
        namespace: str | None = None,
        subresource: str | None = None,
        type: PatchType = "merge",
    ) -> Object: ...
    def patch(
        self,
        api_version: Any,
        kind: Any,
        name: Any,
        patch: Any = None,
        *,
        namespace: str | None = None,
        subresource: str | None = None,
        type: PatchType = "merge",
    ) -> Any:
        if type not in _PATCH_TYPES:
            raise ValueError(f"the type of a patch is one of {', '.join(_PATCH_TYPES)}, not {type!r}")
        body = patch if isinstance(api_version, str) else name
        path = self._path(*_identity(api_version, kind, name, namespace), subresource)
        return _read(api_version, self._request("PATCH", path, body, content_type=_PATCH_TYPES[type]))

    @overload
    def delete(
        self,
        cls: "type[Resource]",
        key: Key,
        /,
        *,
        namespace: str | None = None,
        propagation_policy: Propagation | None = None,
        grace_period_seconds: int | None = None,
    ) -> Object: ...
    @overload
    def delete(
        self,
        api_version: str,
        kind: str,
        name: str,
        *,
        namespace: str | None = None,
        propagation_policy: Propagation | None = None,
        grace_period_seconds: int | None = None,
    ) -> Object: ...
    def delete(
        self,
        api_version: Any,
        kind: Any,
        name: str = "",
        *,
        namespace: str | None = None,
        propagation_policy: Propagation | None = None,
        grace_period_seconds: int | None = None,
    ) -> Object:
        """Returns the object or a Status, as a dict, without waiting for finalizers."""
        options = {"propagationPolicy": propagation_policy, "gracePeriodSeconds": grace_period_seconds}
        given = {option: value for option, value in options.items() if value is not None}
        return self._request("DELETE", self._path(*_identity(api_version, kind, name, namespace)), given)

    def action(self, cls: "type[Resource]", key: Key, name: str, arguments: Object | None = None, /) -> Object:
        """Run an action with this JSON body. Returns its result, or a Status if it has none."""
        path = self._path(*_identity(cls, key, "", None), name.replace("_", "-"))
        return self._request("POST", path, arguments or {})

    def _path(
        self, api_version: str, kind: str, name: str | None, namespace: str | None, subresource: str | None = None
    ) -> str:
        return self._discovery.of_kind(api_version, kind).path(namespace or self._namespace, name, subresource)


def _identity(api_version: Any, kind: Any, name: str, namespace: str | None) -> tuple[str, str, str, str | None]:
    """With a class in place of `api_version`, what follows it is a key."""
    if isinstance(api_version, str):
        return api_version, kind, name, namespace
    cls, key = api_version, kind if isinstance(kind, ObjectKey) else ObjectKey.parse(kind)
    if not hasattr(cls, "declaration"):
        raise TypeError(f"give an apiVersion and a kind, or a subclass of Resource, not {cls!r}")
    return cls.resource.api_version, cls.declaration.kind, key.name, key.namespace or namespace


def _taken_apart(obj: "Object | Resource") -> tuple[Object, tuple[str, str, str, str | None]]:
    match body := obj.to_dict() if hasattr(obj, "to_dict") else obj:
        case {"apiVersion": str(api_version), "kind": str(kind), "metadata": dict(metadata)}:
            return body, (api_version, kind, metadata.get("name") or "", metadata.get("namespace"))
    raise ValueError("an object needs an apiVersion, a kind and metadata")


def _read(like: Any, obj: Object) -> Any:
    """As an instance of the class that the caller used, if any."""
    return like.from_dict(obj) if hasattr(like, "from_dict") else obj

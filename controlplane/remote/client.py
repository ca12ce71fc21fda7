"""The verbs, for objects as plain dicts. A namespace that is not given is the kubeconfig's."""

import builtins
from typing import Literal

from controlplane.remote.discovery import Discovery
from controlplane.remote.transport import Transport
from resources.machinery.meta import Object

_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


class Client:
    def __init__(self, transport: Transport, discovery: Discovery) -> None:
        self._request, self._discovery = transport.request, discovery
        self._namespace = transport.target.namespace

    def create(self, obj: Object) -> Object:
        api_version, kind, metadata = _identity(obj)
        return self._request("POST", self._path(api_version, kind, metadata.get("namespace")), obj)

    def apply(self, obj: Object, *, field_manager: str = "controlplane", force: bool = False) -> Object:
        """Server-side apply."""
        api_version, kind, metadata = _identity(obj)
        path = self._path(api_version, kind, metadata.get("namespace"), metadata.get("name") or "")
        query = {"fieldManager": field_manager, "force": "true" if force else None}
        return self._request("PATCH", path, obj, query=query, content_type="application/apply-patch+yaml")

    def get(self, api_version: str, kind: str, name: str, *, namespace: str | None = None) -> Object:
        return self._request("GET", self._path(api_version, kind, namespace, name))

    def list(
        self,
        api_version: str,
        kind: str,
        *,
        namespace: str | None = None,
        all_namespaces: bool = False,
        label_selector: str | None = None,
        field_selector: str | None = None,
    ) -> builtins.list[Object]:
        resource = self._discovery.of_kind(api_version, kind)
        path = resource.path(None if all_namespaces else namespace or self._namespace)
        found = self._request("GET", path, query={"labelSelector": label_selector, "fieldSelector": field_selector})
        # The items of built-in kinds come without their type.
        return [{"apiVersion": api_version, "kind": kind} | item for item in found["items"]]

    def patch(
        self,
        api_version: str,
        kind: str,
        name: str,
        patch: Object | builtins.list[Object],
        *,
        namespace: str | None = None,
        subresource: str | None = None,
        type: Literal["merge", "json", "strategic"] = "merge",
    ) -> Object:
        if type not in _PATCH_TYPES:
            raise ValueError(f"the type of a patch is one of {', '.join(_PATCH_TYPES)}, not {type!r}")
        path = self._path(api_version, kind, namespace, name, subresource)
        return self._request("PATCH", path, patch, content_type=_PATCH_TYPES[type])

    def delete(
        self,
        api_version: str,
        kind: str,
        name: str,
        *,
        namespace: str | None = None,
        propagation_policy: Literal["Background", "Foreground", "Orphan"] | None = None,
        grace_period_seconds: int | None = None,
    ) -> Object:
        """Returns the object or a Status, without waiting for finalizers."""
        options = {"propagationPolicy": propagation_policy, "gracePeriodSeconds": grace_period_seconds}
        given = {option: value for option, value in options.items() if value is not None}
        return self._request("DELETE", self._path(api_version, kind, namespace, name), given)

    def _path(
        self,
        api_version: str,
        kind: str,
        namespace: str | None,
        name: str | None = None,
        subresource: str | None = None,
    ) -> str:
        return self._discovery.of_kind(api_version, kind).path(namespace or self._namespace, name, subresource)


def _identity(obj: Object) -> tuple[str, str, Object]:
    match obj:
        case {"apiVersion": str(api_version), "kind": str(kind), "metadata": dict(metadata)}:
            return api_version, kind, metadata
    raise ValueError("an object needs an apiVersion, a kind and metadata")

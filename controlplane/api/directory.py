"""What discovery says about a catalog, in the legacy form and in the aggregated one."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cached_property, lru_cache

import orjson

from resources.machinery.errors import NotFound
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, join_api_version
from resources.machinery.versions import priority
from resources.registry.catalog import Catalog
from resources.registry.resource import Resource
from resources.schema.builtin import BuiltinSchema

# Where two groups share a name, such as `networkpolicies`, clients take the earlier. Custom groups follow, by name.
_GROUP_ORDER = (
    "",
    "apiregistration.k8s.io",
    "apps",
    "events.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "networking.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "storage.k8s.io",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "scheduling.k8s.io",
    "coordination.k8s.io",
    "node.k8s.io",
    "discovery.k8s.io",
    "resource.k8s.io",
    "flowcontrol.apiserver.k8s.io",
)


class Directory:
    def __init__(self, catalog: Catalog) -> None:
        groups = sorted({resource.name.group for resource in catalog}, key=_rank)
        self._groups: dict[str, dict[str, list[Resource]]] = {group: {} for group in groups}
        for resource in sorted(catalog, key=lambda resource: (priority(resource.name.version), resource.name)):
            self._groups[resource.name.group].setdefault(resource.name.version, []).append(resource)
        self._named = [group for group in self._groups if group]

    def core_versions(self, server_address: str) -> Object:
        addresses = [{"clientCIDR": "0.0.0.0/0", "serverAddress": server_address}]
        return {"kind": "APIVersions", "versions": list(self._groups[""]), "serverAddressByClientCIDRs": addresses}

    def groups(self) -> Object:
        return {"kind": "APIGroupList", "apiVersion": "v1", "groups": [self._group(name) for name in self._named]}

    def paths(self) -> Iterator[str]:
        """Where each discovery document is."""
        yield "/apis"
        for group, versions in self._groups.items():
            prefix = f"/apis/{group}" if group else "/api"
            yield prefix
            yield from (f"{prefix}/{version}" for version in versions)

    def group(self, name: str) -> Object:
        if name not in self._groups:
            raise NotFound.route()
        return {"kind": "APIGroup", "apiVersion": "v1", **self._group(name)}

    def resources(self, group: str, version: str) -> Object:
        served = self._groups.get(group, {}).get(version)
        if not served:
            raise NotFound.route()
        return _without_empty(kind="APIResourceList", apiVersion=group and "v1") | {
            "groupVersion": join_api_version(group, version),
            "resources": [entry for resource in served for entry in _legacy_entries(resource)],
        }

    @cached_property
    def aggregated_core(self) -> tuple[bytes, str]:
        """The body and its hash."""
        return self._aggregated([""])

    @cached_property
    def aggregated_groups(self) -> tuple[bytes, str]:
        return self._aggregated(self._named)

    def _group(self, name: str) -> Object:
        versions = [{"groupVersion": f"{name}/{version}", "version": version} for version in self._groups[name]]
        return {"name": name, "versions": versions, "preferredVersion": versions[0]}

    def _aggregated(self, groups: list[str]) -> tuple[bytes, str]:
        items = [
            {
                "metadata": _without_empty(name=group),
                "versions": [
                    {"version": version, "resources": list(map(_aggregated_entry, served)), "freshness": "Current"}
                    for version, served in self._groups[group].items()
                ],
            }
            for group in groups
        ]
        body = orjson.dumps(
            {"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": items}
        )
        return body, hashlib.sha512(body).hexdigest().upper()


@lru_cache(maxsize=1)
def directory_of(catalog: Catalog) -> Directory:
    return Directory(catalog)


def _rank(group: str) -> tuple[int, str]:
    return _GROUP_ORDER.index(group) if group in _GROUP_ORDER else len(_GROUP_ORDER), group


def _without_empty(**fields: object) -> Object:
    return {name: value for name, value in fields.items() if value}


def _is_foreign(kind: GroupVersionKind, resource: Resource) -> bool:
    return kind.api_version != resource.api_version


def _storage_version_hash(resource: Resource) -> str:
    if resource.action:
        return ""
    return base64.b64encode(hashlib.sha256("/".join(resource.stored.kind).encode()).digest()[:8]).decode()


def _legacy_entries(resource: Resource) -> Iterator[Object]:
    yield {
        "name": resource.name.resource,
        "singularName": resource.singular,
        "namespaced": resource.namespaced,
        "kind": resource.kind.kind,
        "verbs": resource.listed_verbs,
    } | _without_empty(
        shortNames=list(resource.short_names),
        categories=list(resource.categories),
        storageVersionHash=_storage_version_hash(resource),
    )
    for part in resource.subresources.values():
        yield {
            "name": f"{resource.name.resource}/{part.name}",
            "singularName": "",
            "namespaced": resource.namespaced,
            **(_without_empty(**part.kind._asdict()) if _is_foreign(part.kind, resource) else {"kind": part.kind.kind}),
            "verbs": list(part.verbs),
        }


def _response_kind(kind: GroupVersionKind, resource: Resource) -> Object:
    """Kubernetes leaves a built-in resource's own group and version blank."""
    implied = isinstance(resource.schema, BuiltinSchema) and not _is_foreign(kind, resource)
    return (kind._replace(group="", version="") if implied else kind)._asdict()


def _aggregated_entry(resource: Resource) -> Object:
    return {
        "resource": resource.name.resource,
        "responseKind": _response_kind(resource.kind, resource),
        "scope": "Namespaced" if resource.namespaced else "Cluster",
        "singularResource": resource.singular,
        "verbs": resource.listed_verbs,
    } | _without_empty(
        shortNames=resource.short_names,
        categories=resource.categories,
        subresources=[
            {"subresource": part.name, "responseKind": _response_kind(part.kind, resource), "verbs": part.verbs}
            for part in resource.subresources.values()
        ],
    )

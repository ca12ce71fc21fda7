"""Joins the facts about each built-in resource with what this package adds to it."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from resources import facts
from resources.kinds.kind import Kind
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource, split_api_version
from resources.registry.resource import Resource, Subresource
from resources.registry.strategy import StatusStrategy
from resources.schema.builtin import for_kind


def _kinds_in(package_name: str) -> Iterator[Kind]:
    for module in pkgutil.iter_modules(import_module(package_name).__path__, f"{package_name}."):
        yield from getattr(import_module(module.name), "KINDS", ())


def built_in_resources(*further_packages: str) -> tuple[Resource, ...]:
    """A resource in the facts is served only if a module lists it in its `KINDS`. A later package's Kind wins."""
    packages = ("resources.kinds", "resources.kinds.core", *further_packages)
    kinds = {kind.name: kind for package in packages for kind in _kinds_in(package)}.values()
    built: dict[GroupVersionResource, Resource] = {}
    for kind in sorted(kinds, key=lambda kind: kind.stored_as is not None):
        built[kind.name] = _resource(kind, built[kind.stored_as] if kind.stored_as else None)
    return tuple(built[name] for name in sorted(built))


def _resource(kind: Kind, stored_as: Resource | None) -> Resource:
    listed = {entry["name"]: entry for entry in facts.table("resources")[kind.name.api_version]}
    entry = listed[kind.name.resource]
    served_kind = _kind_of(entry, kind.name.api_version)
    return Resource(
        name=kind.name,
        kind=served_kind,
        list_kind=f"{served_kind.kind}List",
        singular=entry["singularName"],
        verbs=tuple(entry["verbs"]),
        short_names=tuple(entry.get("shortNames", ())),
        categories=tuple(entry.get("categories", ())),
        schema=for_kind(served_kind),
        strategy=kind.strategy,
        columns=kind.columns,
        subresources={part.name: part for part in _subresources(kind, listed)},
        action=kind.actions.get(""),
        stored_as=stored_as,
        conversion=kind.conversion,
        warning=kind.warning,
    )


def _subresources(kind: Kind, listed: dict[str, Object]) -> Iterator[Subresource]:
    for path, entry in listed.items():
        parent, _, name = path.partition("/")
        if parent != kind.name.resource or not name:
            continue
        strategy = kind.subresources.get(name) or (StatusStrategy(kind.strategy) if name == "status" else None)
        projection, action = kind.scale if name == "scale" else None, kind.actions.get(name)
        if strategy or projection or action:
            body_kind = _kind_of(entry, kind.name.api_version)
            yield Subresource(
                name=name,
                kind=body_kind,
                schema=for_kind(body_kind),
                verbs=tuple(entry["verbs"]),
                strategy=strategy,
                projection=projection,
                action=action,
                checks_name=name in kind.name_checked_by,
            )


def _kind_of(entry: Object, api_version: str) -> GroupVersionKind:
    group, version = split_api_version(api_version)
    return GroupVersionKind(entry.get("group", group), entry.get("version", version), entry["kind"])

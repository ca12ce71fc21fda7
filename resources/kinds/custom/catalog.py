"""The resources that an established definition adds to the catalog."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from weakref import WeakValueDictionary

import orjson

from resources.kinds.apiextensions.printer_columns import printer_columns
from resources.kinds.custom.conversion import CustomConversion
from resources.kinds.custom.extended import ExtendedStrategy, Hooks, converted, measured, refuse_conversion
from resources.kinds.custom.strategy import CustomStatusStrategy, CustomStrategy
from resources.machinery import meta
from resources.machinery.conditions import find_condition
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, GroupVersionKind, GroupVersionResource
from resources.machinery.versions import priority
from resources.registry import codec
from resources.registry.options import PatchType
from resources.registry.resource import Definition, Resource, Subresource
from resources.registry.scale import SCALE, Scale
from resources.registry.strategy import reads
from resources.schema.builtin import for_kind
from resources.schema.custom import CustomSchema
from resources.storage.rows import Row

_VERBS = ("delete", "deletecollection", "get", "list", "patch", "create", "update", "watch")
_SUBRESOURCE_VERBS = ("get", "patch", "update")
_PATCH_TYPES = tuple(patch_type for patch_type in PatchType if patch_type is not PatchType.STRATEGIC)


@dataclass(frozen=True)
class CustomKind:
    resources: tuple[Resource, ...]  # one for each version, served or not
    live: "CustomKind | None" = None  # held so that its digest still finds it

    @cached_property
    def terminating(self) -> "CustomKind":
        """Discovery stops offering writes, but an update must still be able to remove a finalizer."""
        unlisted = ("create", "patch", "update")
        return CustomKind(tuple(replace(each, unlisted_verbs=unlisted) for each in self.resources), self)


class CustomKinds:
    """Builds the resources of one control plane's definitions."""

    def __init__(self, webhook_services: Mapping[str, str]) -> None:
        self.webhook_services = webhook_services
        self.hooks: dict[str, Hooks] = {}  # by group resource. Fill it before the first catalog is built.
        # A write that leaves the served API alone, such as a new label or condition, keeps the compiled schemas.
        self._by_digest: WeakValueDictionary[str, CustomKind] = WeakValueDictionary()

    def of(self, row: Row) -> CustomKind:
        stored = row.parse()
        metadata, status = stored["metadata"], stored.get("status", {})
        if meta.dig(find_condition(stored, "Established"), "status") != "True":
            return CustomKind(())
        digest = _digest([metadata["uid"], metadata["generation"], status["acceptedNames"]])
        if (kind := self._by_digest.get(digest)) is None:
            definition = Definition(metadata["name"], metadata["uid"], row.revision, digest, partial(_load, row))
            kind = self._by_digest[digest] = CustomKind(tuple(_resources(self, definition, stored)))
        return kind.terminating if meta.is_terminating(stored) else kind

    def staged(self, row: Row) -> tuple[Resource, ...]:
        """Those of an established definition that may never commit, and so must not be found under its generation."""
        stored = row.parse()
        metadata = stored["metadata"]
        definition = Definition(metadata["name"], metadata["uid"], row.revision, _digest(stored), partial(_load, row))
        return tuple(_resources(self, definition, stored))


def _load(row: Row) -> Object:
    return {"apiVersion": CUSTOM_RESOURCE_DEFINITIONS.api_version, "kind": "CustomResourceDefinition", **row.parse()}


def _digest(value: object) -> str:
    return hashlib.blake2b(orjson.dumps(value), digest_size=8).hexdigest()


def _load_schema(definition: Definition, position: int) -> Object:
    schema: Object = definition.load()["spec"]["versions"][position]["schema"]["openAPIV3Schema"]
    return schema


def _resources(kinds: CustomKinds, definition: Definition, stored: Object) -> Iterator[Resource]:
    """The storage version comes first. No resource keeps its schema's tree: that is read again when it is needed."""
    spec, names = stored["spec"], stored["status"]["acceptedNames"]
    group, versions = spec["group"], spec["versions"]
    schemas = {
        f"{group}/{version['name']}": CustomSchema(partial(_load_schema, definition, position))
        for position, version in enumerate(versions)
    }
    hooks = kinds.hooks.get(definition.name)
    new_strategy = partial(ExtendedStrategy, hooks) if hooks and hooks.strategy else CustomStrategy
    stored_version = next(f"{group}/{version['name']}" for version in versions if version["storage"])
    in_process = partial(converted, hooks) if hooks and hooks.convert else None
    if hooks and hooks.versions and stored_version not in hooks.versions:
        in_process = partial(refuse_conversion)
    webhook = meta.dig(spec, "conversion", "webhook")
    storage: Resource | None = None
    for version in sorted(versions, key=lambda version: not version["storage"]):
        name = GroupVersionResource(group, version["name"], spec["names"]["plural"])
        kind, schema = GroupVersionKind(group, name.version, names["kind"]), schemas[name.api_version]
        strategy = new_strategy(name, definition, schema, version, spec["scope"])
        resource = Resource(
            name=name,
            kind=kind,
            list_kind=names.get("listKind", f"{kind.kind}List"),
            singular=names.get("singular", ""),
            verbs=_VERBS,
            short_names=tuple(names.get("shortNames", ())),
            categories=tuple(names.get("categories", ())),
            schema=schema,
            strategy=strategy,
            columns=printer_columns(version),
            subresources={
                part.name: part for part in (*_subresources(version, kind, schema, strategy), *_actions(kind, hooks))
            },
            stored_as=storage,
            conversion=CustomConversion(
                schemas=schemas,
                served=name.api_version,
                storage=stored_version,
                webhook=webhook,
                webhook_services=kinds.webhook_services,
                in_process=in_process and partial(in_process, name),
            ),
            converts_labels=bool(webhook) and stored["status"].get("storedVersions") != [name.version],
            usage=partial(measured, hooks, name) if hooks and hooks.usage else None,
            patch_types=_PATCH_TYPES,
            definition=definition,
            served=version["served"],
            schema_digest=_digest(version["schema"]),
            warning=_deprecation_warning(kind, version, versions),
        )
        if storage and in_process and isinstance(strategy, ExtendedStrategy):
            strategy.stored = partial(codec.to_storage, resource), schemas[stored_version]
        storage = storage or resource
        yield resource


def _subresources(
    version: Object, kind: GroupVersionKind, schema: CustomSchema, strategy: CustomStrategy
) -> Iterator[Subresource]:
    enabled = version.get("subresources") or {}
    if "status" in enabled:
        status = CustomStatusStrategy(strategy)
        yield Subresource(name="status", kind=kind, schema=schema, verbs=_SUBRESOURCE_VERBS, strategy=status)
    if paths := enabled.get("scale"):
        selector = reads(paths.get("labelSelectorPath", "").removeprefix("."))
        scale = Scale(paths["specReplicasPath"], paths["statusReplicasPath"], selector)
        yield Subresource(name="scale", kind=SCALE, schema=for_kind(SCALE), verbs=_SUBRESOURCE_VERBS, projection=scale)


def _actions(kind: GroupVersionKind, hooks: Hooks | None) -> Iterator[Subresource]:
    for name, hook in hooks.actions.items() if hooks else ():
        own_kind = kind._replace(kind=kind.kind + name.title().replace("-", ""))
        schema = CustomSchema(partial(dict, type="object", properties={"spec": hook.arguments}))
        yield Subresource(name=name, kind=own_kind, schema=schema, verbs=("create",), hook=hook)


def _deprecation_warning(kind: GroupVersionKind, version: Object, versions: list[Object]) -> str:
    if not version.get("deprecated"):
        return ""
    current = [each["name"] for each in versions if each["served"] and not each.get("deprecated")]
    best = min([*current, kind.version], key=priority)
    advice = "" if best == kind.version else f"; use {kind.group}/{best} {kind.kind}"
    warning: str = version.get("deprecationWarning", f"{kind.api_version} {kind.kind} is deprecated{advice}")
    return warning

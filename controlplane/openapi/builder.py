"""Builds the OpenAPI document of a CustomResourceDefinition. It reads nothing but its arguments, and changes none."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from controlplane.openapi import builtin, routes, schemas
from controlplane.openapi.dialect import Dialect
from controlplane.openapi.routes import Endpoint, Operation, ResourceApi
from controlplane.openapi.v2 import V2
from controlplane.openapi.v3 import V3
from resources.facts import table
from resources.machinery.gates import Gate
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource
from resources.schema.structural import EMBEDDED, PRESERVE, is_structural
from resources.schema.types import META

_SCALE = "io.k8s.api.autoscaling.v1.Scale"
_VERBS = ("list", "create", "deletecollection", "get", "update", "delete", "patch")
_SUBRESOURCE_VERBS = ("get", "update", "patch")
_PATCH_TYPES = ("application/json-patch+json", "application/merge-patch+json")
_TYPES = (None, "object", "array", "string", "integer", "number", "boolean")


@dataclass(frozen=True, kw_only=True)
class Options:
    v2: bool = False
    skip_lowering: bool = False  # in v2, keep what kubectl would misread
    strip_value_validation: bool = False
    strip_nullable: bool = False
    allow_non_structural: bool = False
    gates_off: frozenset[Gate] = frozenset()

    @property
    def dialect(self) -> Dialect:
        return V2 if self.v2 else V3

    @property
    def lowered(self) -> bool:
        return self.v2 and not self.skip_lowering


class Action(NamedTuple):
    """What a document says of an extension's action, which its definition does not mention."""

    description: str
    arguments: Object
    result: Object | None  # None if the reply is a Status


class Part(NamedTuple):
    """What some resources add to a document."""

    paths: Object
    schemas: Object
    builtin_types: frozenset[str]  # that its paths and schemas name


def build(definition: Object, version: str, options: Options) -> Object:
    """The whole document for one version of a definition whose defaults are filled in."""
    return document([definition_part(definition, version, options)], options.dialect)


def document(parts: Iterable[Part], dialect: Dialect) -> Object:
    whole = joined(parts)
    names = builtin.with_references(whole.builtin_types)
    shared = {name: dialect.builtin_schema(builtin.schema(name)) for name in names}
    return dialect.document(whole.paths, whole.schemas | shared)


def joined(parts: Iterable[Part]) -> Part:
    paths: Object = {}
    own: Object = {}
    builtin_types: set[str] = set()
    for part in parts:
        paths |= part.paths
        own |= part.schemas
        builtin_types |= part.builtin_types
    return Part(paths, own, frozenset(builtin_types))


def routes_part(operations: Iterable[Operation], dialect: Dialect) -> Part:
    listed = list(operations)
    named = {name for operation in listed for name in (operation.body, operation.reply)}
    return Part(dialect.paths(listed), {}, frozenset(name for name in named if name in table("schemas")))


def definition_part(definition: Object, version: str, options: Options, actions: Mapping[str, Action] = {}) -> Part:
    spec = definition["spec"]
    entry = next((entry for entry in spec["versions"] if entry["name"] == version), None)
    if entry is None:
        raise LookupError(f"the definition has no version {version!r}")
    accepted = definition.get("status", {}).get("acceptedNames", {})
    names = accepted if accepted.get("kind") else spec["names"]
    kind = GroupVersionKind(spec["group"], version, names["kind"])
    list_kind = kind._replace(kind=names["listKind"])
    subresources = {"status": _schema_name(kind), "scale": _SCALE}
    api = ResourceApi(
        name=GroupVersionResource(spec["group"], version, names["plural"]),
        namespaced=spec["scope"] == "Namespaced",
        main=Endpoint("", kind, _schema_name(kind), _VERBS),
        subresources=tuple(
            Endpoint(name, kind, schema, _SUBRESOURCE_VERBS)
            for name, schema in subresources.items()
            if entry.get("subresources", {}).get(name) is not None
        ),
        list_schema=_schema_name(list_kind),
        patch_types=_PATCH_TYPES,
        custom=True,
    )
    own = {kind: _kind_schema(spec, entry, options), list_kind: _list_schema(kind, options.dialect)}
    for owner, schema in own.items():
        schema["x-kubernetes-group-version-kind"] = [owner._asdict()]
        if selectable := entry.get("selectableFields"):
            paths = (field.get("jsonPath", "").removeprefix(".") for field in selectable)
            schema["x-kubernetes-selectable-fields"] = [{"fieldPath": path} for path in paths]
    operations = list(routes.operations(api, options.gates_off))
    named = {_schema_name(owner): schema for owner, schema in own.items()}
    for name, action in actions.items():
        stem = f"{_schema_name(kind)}.{name.title().replace('-', '')}"
        arguments, result = f"{stem}Arguments", routes.STATUS if action.result is None else f"{stem}Result"
        operations.append(routes.action(api, Endpoint(name, kind, arguments, ()), action.description, result))
        for title, given in ((arguments, action.arguments), (result, action.result)):
            if given is not None:
                named[title] = _published(schemas.publishable(given), options)
    part = routes_part(operations, options.dialect)
    return part._replace(
        schemas=named,
        builtin_types=part.builtin_types | {f"{META}ObjectMeta", f"{META}ListMeta"},
    )


def _schema_name(kind: GroupVersionKind) -> str:
    name = ".".join([*reversed(kind.group.split(".")), kind.version, kind.kind])
    return f"{name}_v2" if name in table("schemas") else name  # A built-in type keeps its name.


def _kind_schema(spec: Object, entry: Object, options: Options) -> Object:
    schema = _usable(entry.get("schema", {}).get("openAPIV3Schema"), options)
    # With any property listed, even `metadata`, kubectl would refuse all the others.
    if schema is None or (options.lowered and (PRESERVE in schema or spec.get("preserveUnknownFields"))):
        return {"type": "object"}
    _add_envelope(_published(schema, options), "ObjectMeta", options.dialect)
    return schema


def _published(schema: Object, options: Options) -> Object:
    """Changes the schema, and returns it."""

    def complete_embedded(node: Object) -> None:
        if EMBEDDED in node and not (options.lowered and PRESERVE in node):
            _add_envelope(node, "ObjectMeta", options.dialect)
            required = node.get("required", [])
            node["required"] = required + [name for name in ("kind", "apiVersion") if name not in required]

    for step, wanted in (
        (schemas.unfold_int_or_string, True),
        (schemas.strip_value_validation, options.strip_value_validation),
        (schemas.strip_nullable, options.strip_nullable),
        (schemas.lower, options.lowered),
        (complete_embedded, True),
    ):
        if wanted:
            schemas.visit(schema, step)
    return schema


def _usable(given: Object | None, options: Options) -> Object | None:
    """A copy of the schema, unless it has to be published as a bare object."""
    if given is None or not (options.allow_non_structural or is_structural(given)):
        return None
    schema = schemas.publishable(given)
    nodes: list[Object] = []
    schemas.visit(schema, nodes.append)
    # No client can read an unknown type, or a list of schemas for the items.
    readable = all(node.get("type") in _TYPES and not isinstance(node.get("items"), list) for node in nodes)
    return schema if readable else None


def _list_schema(kind: GroupVersionKind, dialect: Dialect) -> Object:
    items = {"description": _description("items"), "type": "array", "items": dialect.reference(_schema_name(kind))}
    schema = {
        "description": f"A list of {kind.kind} objects.",
        "type": "object",
        "required": ["items"],
        "properties": {"items": items},
    }
    _add_envelope(schema, "ListMeta", dialect)
    return schema


def _add_envelope(schema: Object, metadata_type: str, dialect: Dialect) -> None:
    envelope = {name: {"description": _description(name), "type": "string"} for name in ("apiVersion", "kind")}
    envelope["metadata"] = dialect.described_reference(META + metadata_type, _description("metadata"))
    schema["properties"] = dict(sorted((schema.get("properties", {}) | envelope).items()))


def _description(field: str) -> str:
    return builtin.descriptions()["any kind"][field]

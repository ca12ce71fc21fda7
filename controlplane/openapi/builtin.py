"""What the documents say about built-in kinds: the facts, with the descriptions in `descriptions.toml`."""

import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from controlplane.openapi.routes import Endpoint, ResourceApi
from controlplane.openapi.schemas import children
from resources.facts import table
from resources.machinery.meta import Object
from resources.schema.builtin import for_kind
from resources.schema.types import referenced

if TYPE_CHECKING:
    from resources.registry.resource import Resource


def resource_api(resource: "Resource") -> ResourceApi:
    main = Endpoint("", resource.kind, for_kind(resource.kind).name, resource.verbs)
    return ResourceApi(
        name=resource.name,
        namespaced=resource.namespaced,
        main=main,
        subresources=tuple(
            Endpoint(part.name, part.kind, for_kind(part.kind).name, part.verbs)
            for part in resource.subresources.values()
        ),
        list_schema=f"{main.schema}List",
        patch_types=tuple(map(str, resource.patch_types)),
        return_deleted_object=resource.strategy.options.return_deleted_object,
    )


def schema(name: str) -> Object:
    described: Object = dict(table("schemas")[name])
    texts = descriptions().get(short_name(name), {})
    if "x-kubernetes-group-version-kind" in described:
        texts = descriptions()["any kind"] | texts
    if "_" in texts:
        described["description"] = texts["_"]
    if "properties" in described:
        described["properties"] = {
            field: _without_invalid_default(child) | ({"description": texts[field]} if field in texts else {})
            for field, child in described["properties"].items()
        }
    return described


def _without_invalid_default(field: Object) -> Object:
    """The facts give Go's zero value as a default even where the schema refuses it, and validators object to that."""
    field = {
        key: _without_invalid_default(v) if key in ("items", "additionalProperties") else v for key, v in field.items()
    }
    if "default" in field:
        endpoint = table("schemas")[name] if (name := referenced(field)) else field
        if endpoint.get("required") or field["default"] not in endpoint.get("enum", [field["default"]]):
            del field["default"]
    return field


@lru_cache
def with_references(names: frozenset[str]) -> tuple[str, ...]:
    """These types and all that they refer to, in order."""
    found: set[str] = set()
    wanted = set(names)
    while wanted:
        found |= wanted
        wanted = {name for source in wanted for name in _references(source)} - found
    return tuple(sorted(found))


@cache
def _references(name: str) -> frozenset[str]:
    nodes = [table("schemas")[name]]
    for node in nodes:
        nodes += children(node)
    return frozenset(filter(None, map(referenced, nodes)))


def short_name(name: str) -> str:
    """`io.k8s.api.core.v1.Pod` is `core.Pod`: a description holds for every version."""
    *_, package, _, type_name = name.split(".")
    return f"{package}.{type_name}"


@cache
def descriptions() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("descriptions.toml").read_text(encoding="utf-8"))

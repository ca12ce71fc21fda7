"""What the documents say about built-in kinds: the facts, with the descriptions in `descriptions.toml`."""

import tomllib
from functools import cache
from importlib.resources import files

from controlplane.openapi.routes import ResourceApi, Target
from resources.facts import table
from resources.machinery.meta import Object
from resources.registry.resource import Resource
from resources.schema.builtin import for_kind


def resource_api(resource: Resource) -> ResourceApi:
    main = Target("", resource.kind, for_kind(resource.kind).name, resource.verbs)
    return ResourceApi(
        name=resource.name,
        namespaced=resource.namespaced,
        main=main,
        subresources=tuple(
            Target(part.name, part.kind, for_kind(part.kind).name, part.verbs)
            for part in resource.subresources.values()
        ),
        list_schema=f"{main.schema}List",
        patch_types=tuple(sorted(map(str, resource.patch_types))),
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
            field: child | {"description": texts[field]} if field in texts else child
            for field, child in described["properties"].items()
        }
    return described


def short_name(name: str) -> str:
    """`io.k8s.api.core.v1.Pod` is `core.Pod`: a description holds for every version."""
    *_, package, _, type_name = name.split(".")
    return f"{package}.{type_name}"


@cache
def descriptions() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("descriptions.toml").read_text(encoding="utf-8"))

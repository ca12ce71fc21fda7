"""Reads CustomResourceDefinitions from files, and checks only what the builder relies on."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from resources.kinds.apiextensions import default_definition
from resources.machinery import manifests
from resources.machinery.field import show
from resources.machinery.manifests import UnusableFile
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, GroupVersionKind
from resources.schema.base import WrongShape
from resources.schema.builtin import for_kind

_KIND = GroupVersionKind(*CUSTOM_RESOURCE_DEFINITIONS[:2], "CustomResourceDefinition")


def read_definitions(paths: Iterable[Path]) -> list[Object]:
    """Objects of other kinds are passed over, as a project's manifest holds its definitions among the rest."""
    by_name: dict[str, Object] = {}
    for path in paths:
        try:
            found = list(_definitions(manifests.read(path)))
        except WrongShape as error:
            raise UnusableFile(f"{path}: {error}") from None
        if not found:
            raise UnusableFile(f"{path}: there is no {_KIND.kind} in it")
        for definition in found:
            spec = definition["spec"]
            for key in ("plural", "kind", "listKind"):
                name = f"{spec['names'][key]}.{spec['group']}"
                if by_name.setdefault(name, definition)["spec"] != spec:
                    raise UnusableFile(f"{path}: {show(name)} is defined twice, in different ways")
    return list({id(definition): definition for definition in by_name.values()}.values())


def _definitions(objects: list[Object]) -> Iterator[Object]:
    for obj in objects:
        if obj.get("kind") == _KIND.kind:
            yield decoded(obj)
        elif not obj.get("kind"):
            raise WrongShape("an object has no kind")


def decoded(obj: Object) -> Object:
    if obj.get("apiVersion") != _KIND.api_version:
        raise WrongShape(f"a definition's apiVersion must be {_KIND.api_version}, not {show(obj.get('apiVersion'))}")
    metadata = obj.get("metadata")
    label = show(metadata.get("name", "") if isinstance(metadata, dict) else "")
    try:
        # Without its status, a definition is published under the names that it asks for.
        definition, unknown = for_kind(_KIND).decode({"spec": obj.get("spec")})
    except WrongShape as error:
        raise WrongShape(f"definition {label}: {error}") from None
    if fault := next(_faults(definition["spec"], unknown), None):
        raise WrongShape(f"definition {label}: {fault}")
    default_definition(definition)
    return definition


def _faults(spec: Object, unknown: list[str]) -> Iterator[str]:
    yield from (f"unknown field {show(path)}" for path in unknown)
    names, versions = spec["names"], spec["versions"] or []
    needed = {
        "group": spec["group"],
        "names.kind": names["kind"],
        "names.plural": names["plural"],
        "versions": versions,
    }
    needed |= {f"versions[{index}].name": version["name"] for index, version in enumerate(versions)}
    yield from (f"spec.{path} is required" for path, value in needed.items() if not value)
    if spec["scope"] not in ("Namespaced", "Cluster"):
        yield f"spec.scope must be Namespaced or Cluster, not {show(spec['scope'])}"
    if len({version["name"] for version in versions}) < len(versions):
        yield "spec.versions has two versions with one name"
    if names.get("listKind") == names["kind"]:
        yield "spec.names.listKind must differ from spec.names.kind"

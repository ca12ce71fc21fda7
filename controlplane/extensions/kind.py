"""How an extension declares a kind."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from resources.kinds.custom.extended import HOOKS, Hooks, Runner
from resources.machinery import documents, field, meta
from resources.machinery.field import FieldError
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.registry.strategy import Strategy

if TYPE_CHECKING:
    from resources.client import Client

# On a typed kind's definition: by version, the order of the fields, which a stored schema loses, and their references.
FIELDS_ANNOTATION = "controlplane.internal/fields"
# Given the name and the title of a part of an extension, its client and what runs its code in a request.
Parts = Callable[[str, str], tuple["Client", Runner]]


class Kind:
    """A CustomResourceDefinition, as a dict or the path of a YAML file, and the strategy that adds to its schema."""

    def __init__(self, definition: Object | str | PathLike[str], strategy: Strategy | None = None) -> None:
        if not isinstance(strategy, Strategy | None):
            raise TypeError(f"a kind's strategy must be an instance of Strategy, not {strategy!r}")
        self.definition: Object = meta.clone(definition) if isinstance(definition, dict) else _read(Path(definition))
        self.strategy = strategy
        self.resource = _stored_resource(self.definition)

    @property
    def converts(self) -> bool:
        """Whether a field may have another place in another version."""
        return meta.dig(self.definition, "spec", "conversion", "webhook") is not None

    @property
    def roles(self) -> dict[str, list[Object]]:
        """The rules that it adds to default roles, by the role's name."""
        return {}

    def hooks(self, parts: Parts) -> Hooks:
        name = self.resource.group_resource
        return Hooks(parts(name, f"the strategy of {name}")[1], self.strategy)

    def warnings(self) -> Iterator[str]:
        """What loads, but does not do what its author will expect."""
        name, defined = self.resource.group_resource, type(self.strategy or Strategy())
        members = (each for each in vars(Strategy) if not each.startswith("_") and each not in HOOKS)
        if ignored := [each for each in members if getattr(defined, each) is not getattr(Strategy, each)]:
            yield f"the strategy of {name} has {', '.join(ignored)}, which the server ignores in an extension"
        versions = self.definition["spec"]["versions"]
        fields = [set(_paths(meta.dig(each, "schema", "openAPIV3Schema"))) for each in versions]
        if not self.converts and (uneven := sorted(set.union(*fields) - set.intersection(*fields))):
            yield f"{name} has no conversion, so {uneven[0]} is lost between its versions, which do not all have it"


def _paths(schema: object, path: str = "") -> Iterator[str]:
    if isinstance(fields := meta.dig(schema, "properties"), dict):
        for name, inner in fields.items():
            if path or name not in ("apiVersion", "kind", "metadata"):
                yield path + name
                yield from _paths(meta.dig(inner, "items") or inner, f"{path}{name}.")


def invalid(path: str, value: object, detail: str) -> FieldError:
    """What a strategy yields for a field at fault, such as `spec.size`."""
    return field.invalid(field.Path(path), value, detail)


def _read(file: Path) -> Object:
    match documents.read_yaml_documents(file.read_bytes()):
        case [(dict(definition), [])]:
            return definition
    raise ValueError(f"{file} must hold one CustomResourceDefinition, with no field given twice")


def _stored_resource(definition: Object) -> GroupVersionResource:
    match definition.get("spec"):
        case {"group": str(group), "names": {"plural": str(plural)}, "versions": list(versions)}:
            for version in versions:
                if meta.dig(version, "storage") and meta.dig(version, "name"):
                    return GroupVersionResource(group, version["name"], plural)
    raise ValueError("a definition needs spec.group, spec.names.plural, and a named version with `storage: true`")

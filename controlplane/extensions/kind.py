"""How an extension declares a kind."""

from os import PathLike
from pathlib import Path

from resources.machinery import documents, field, meta
from resources.machinery.field import FieldError
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.registry.strategy import Strategy


class Kind:
    """A CustomResourceDefinition, as a dict or the path of a YAML file, and the strategy that adds to its schema."""

    def __init__(self, definition: Object | str | PathLike[str], strategy: Strategy | None = None) -> None:
        if not isinstance(strategy, Strategy | None):
            raise TypeError(f"a kind's strategy must be an instance of Strategy, not {strategy!r}")
        self.definition: Object = meta.clone(definition) if isinstance(definition, dict) else _read(Path(definition))
        self.strategy = strategy
        self.resource = _stored_resource(self.definition)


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

"""Reads CustomResourceDefinitions from files and folders."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from resources.machinery import documents
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object

KIND = "CustomResourceDefinition"
_SUFFIXES = (".yaml", ".yml", ".json")


def read(path: Path) -> list[Object]:
    """Other documents are passed over, as a folder of definitions often has a kustomization or samples too."""
    files = [path]
    if path.is_dir():
        visible = (each for each in path.iterdir() if each.is_file() and not each.name.startswith("."))
        files = sorted(each for each in visible if each.suffix.lower() in _SUFFIXES)
    if found := [definition for file in files for definition in _in_file(file)]:
        return found
    raise ValueError(f"{path} holds no {KIND}")


def _in_file(file: Path) -> Iterator[Object]:
    try:
        found = documents.read_yaml_documents(file.read_bytes())
    except StatusError as error:
        raise ValueError(f"{file}: {error.message}") from None
    for value, duplicates in found:
        if duplicates:  # Most often, two documents with no `---` between them.
            raise ValueError(f"{file}: {duplicates[0]} is given more than once")
        yield from _in_document(value)


def _in_document(value: Any) -> Iterator[Object]:
    match value:
        case {"kind": kind} if kind == KIND:
            yield value
        case {"kind": kind, "items": list(items)} if kind in ("List", f"{KIND}List"):
            for item in items:
                yield from _in_document(item)

"""The objects in people's files and folders, as kubectl finds them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from resources.machinery.documents import read_yaml_documents
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object

_SUFFIXES = (".yaml", ".yml", ".json")


class UnusableFile(ValueError):
    """The message is one line, and names the file and the cause."""


def files_at(path: Path, *, recursive: bool = False) -> list[Path]:
    """The file itself, or the YAML and JSON files of a folder that are not hidden."""
    if not path.is_dir():
        return [path]
    named = (each for each in path.glob("**/*" if recursive else "*") if each.suffix.lower() in _SUFFIXES)
    visible = (each for each in named if not any(part.startswith(".") for part in each.relative_to(path).parts))
    return sorted(each for each in visible if not each.is_dir())


def read(path: Path) -> list[Object]:
    try:
        return parse(path.read_bytes(), str(path))
    except OSError as error:
        raise UnusableFile(f"{path}: {error.strerror}") from None


def parse(raw: bytes, source: str) -> list[Object]:
    """The items of a list take its place."""
    try:
        documents = read_yaml_documents(raw)
    except StatusError as error:
        raise UnusableFile(f"{source}: {error.message}") from None
    for _, duplicates in documents:
        if duplicates:  # Most often, two documents with no `---` between them.
            raise UnusableFile(f"{source}: {duplicates[0]} is given more than once")
    try:
        return [obj for document in documents for _, obj in objects_in(document.value)]
    except UnusableFile as error:
        raise UnusableFile(f"{source}: {error}") from None


def objects_in(value: Any, implied: Object | None = None, path: str = "") -> Iterator[tuple[str, Object]]:
    """Those of one document, each after its path in it."""
    match value:
        case {"kind": str(kind), "items": list() | None as items} if kind.endswith("List"):
            typed = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")}
            for position, item in enumerate(items or []):
                yield from objects_in(item, typed if typed["kind"] else {}, f"{path}.items[{position}]")
        case dict():
            yield path.removeprefix("."), (implied or {}) | value
        case _:
            raise UnusableFile("each document and each item of a list must be an object")

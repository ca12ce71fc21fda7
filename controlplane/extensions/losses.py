"""What the stored objects of a kind would lose if another definition took the place of the stored one."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from controlplane.extensions.kind import Kind
from resources.machinery import meta
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import split_api_version
from resources.schema.base import WrongShape
from resources.schema.custom import CustomSchema
from resources.storage import reads
from resources.storage.store import Store

_MOST_NAMED = 50


def dropped_versions(stored: Object, new: Object) -> list[str]:
    """The versions in which objects may be stored, and which the new definition lacks."""
    kept = {version.get("name") for version in new["spec"]["versions"]}
    return [name for name in stored["status"]["storedVersions"] if name not in kept]


def losses(store: Store, stored: Object, kind: Kind) -> list[str]:
    """A phrase for each stored version that would be dropped, and for each field that would be pruned."""
    new = kind.definition
    if _shapes(stored) == _shapes(new):
        return []
    before, after = _schemas(stored), _schemas(new)
    storage = next(version["name"] for version in new["spec"]["versions"] if version.get("storage"))
    versions, fields = Counter[str](), Counter[str]()
    for rows in reads.Snapshot(store, stored["metadata"]["name"], reads.revision(store), None).chunks(
        "", reads.CHUNK_ROWS
    ):
        for row in rows:
            version = split_api_version(row.api_version)[1]
            versions[version] += 1
            kept = shown = _pruned(before.get(version), row.parse())
            # A conversion may move a field, so the storage version's schema then says nothing of the others.
            for name in {version} if kind.converts else {version, storage}:
                kept = _pruned(after.get(name), kept)
            fields.update(set(_missing(shown, kept, "")))
    phrases = [
        *(f"drop the stored version {name} of {_objects(versions[name])}" for name in dropped_versions(stored, new)),
        *(f"prune {show(path)} from {_objects(count)}" for path, count in sorted(fields.items())[:_MOST_NAMED]),
    ]
    return phrases if len(fields) <= _MOST_NAMED else [*phrases, f"prune {len(fields) - _MOST_NAMED} more fields"]


def _shapes(definition: Object) -> list[tuple[Any, ...]]:
    versions = definition["spec"]["versions"]
    return [(each.get("name"), bool(each.get("storage")), each.get("schema")) for each in versions]


def _schemas(definition: Object) -> dict[str, CustomSchema]:
    return {
        version["name"]: CustomSchema(partial(dict, schema))
        for version in definition["spec"]["versions"]
        if (schema := meta.dig(version, "schema", "openAPIV3Schema"))
    }


def _pruned(schema: CustomSchema | None, obj: Object) -> Object:
    try:
        return schema.prune(obj) if schema else obj
    except WrongShape:  # The server leaves such an object as it is.
        return obj


def _missing(value: Any, kept: Any, path: str) -> Iterator[str]:
    """The paths of the fields that pruning took from a value."""
    if value == kept:
        return
    if isinstance(value, dict) and isinstance(kept, dict):
        for name, member in value.items():
            inner = f"{path}.{name}" if path else name
            if name in kept:
                yield from _missing(member, kept[name], inner)
            elif member is not None:
                yield inner
    elif isinstance(value, list) and isinstance(kept, list):
        for item, kept_item in zip(value, kept, strict=True):
            yield from _missing(item, kept_item, f"{path}[*]")


def _objects(count: int) -> str:
    return f"{count} object{'' if count == 1 else 's'}"

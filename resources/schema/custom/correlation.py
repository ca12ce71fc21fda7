"""Which part of the old object a part of the new one replaces. Only fields and the items of map lists have one."""

from collections.abc import Hashable
from typing import Any

from resources.machinery.meta import Object
from resources.schema.structural import LIST_MAP_KEYS, LIST_TYPE

ABSENT: Any = object()


def identity(value: Any) -> Hashable:
    """A key that two JSON values share exactly if they are equal. Unlike in Python, true is not 1."""
    kind = type(value)
    if kind is dict:
        return frozenset([(key, identity(member)) for key, member in value.items()])
    if kind is list:
        return tuple(map(identity, value))
    key: Hashable = (bool, value) if kind is bool else value
    return key


def item_key(names: list[str], item: Object) -> Hashable:
    return tuple([identity(item.get(name, ABSENT)) for name in names])


def old_items(schema: Object, new: list[Any], old: Any) -> list[Any]:
    """For each item of the list `new`, the first item of `old` with the same keys, none missing, or ABSENT."""
    if schema.get(LIST_TYPE) != "map" or not isinstance(old, list):
        return [ABSENT] * len(new)
    names = schema[LIST_MAP_KEYS]
    keyed = (item for item in reversed(old) if isinstance(item, dict) and all(name in item for name in names))
    by_key = {item_key(names, item): item for item in keyed}
    return [by_key.get(item_key(names, item), ABSENT) if isinstance(item, dict) else ABSENT for item in new]

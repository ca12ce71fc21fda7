"""The limit on nesting, which lets every later walk over an object recurse freely."""

from typing import Any

from resources.machinery.limits import NESTING_LEVELS

TOO_DEEP = f"values are nested more than {NESTING_LEVELS} levels deep"
_CONTAINERS = (dict, list)


def is_too_deep(value: Any) -> bool:
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(NESTING_LEVELS):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _CONTAINERS
        ]
    return bool(level)

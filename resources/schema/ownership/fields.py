"""Sets of fields, kept in the form in which `managedFields` holds them, so that nothing needs converting.

A set maps each step (`f:name`, `k:{"key":1}`, `v:"value"` or `i:0`) to the set below it. An empty set there means the
step itself. A step that is a member and has members below it has the key "." too. No function changes its arguments,
and results may share parts with them.
"""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from resources.machinery.nesting import TOO_DEEP, is_too_deep

Fields = dict[str, Any]

SELF = "."
_ONLY_SELF: Fields = {SELF: {}}
# In a set's JSON: a list item that has a number among its keys, and is not the first of its list.
_LATER_NUMBERED_ITEM = re.compile(rb',"k:(?<!"\.":\{\},"k:)(?:[^"\\]|\\.)*?\\":-?[0-9]')


def is_member(node: Fields) -> bool:
    return not node or SELF in node


def with_self(below: Fields) -> Fields:
    return {SELF: {}, **below} if below else {}


def union(left: Fields, right: Fields) -> Fields:
    if not (left and right):
        return left or right
    result = dict(left)
    for step, node in right.items():
        own = left.get(step)
        result[step] = node if own is None or own == node else union(own or _ONLY_SELF, node or _ONLY_SELF)
    return result


def difference(left: Fields, right: Fields) -> Fields:
    result = dict(left)
    for step in left.keys() & right.keys():
        own, other = left[step], right[step]
        if own != other and (rest := difference(own or _ONLY_SELF, other or _ONLY_SELF)):
            result[step] = {} if rest == _ONLY_SELF else rest
        else:
            del result[step]
    return result


def intersection(left: Fields, right: Fields) -> Fields:
    result = {}
    for step in left.keys() & right.keys():
        own, other = left[step], right[step]
        if own == other:
            result[step] = own
        elif both := intersection(own or _ONLY_SELF, other or _ONLY_SELF):
            result[step] = {} if both == _ONLY_SELF else both
    return result


def without_subtrees(fields: Fields, roots: Fields) -> Fields:
    """Drop the members of `roots`, and all that lies below them."""
    result = dict(fields)
    for step in fields.keys() & roots.keys():
        if roots[step] and (rest := without_subtrees(fields[step] or _ONLY_SELF, roots[step])):
            result[step] = {} if rest == _ONLY_SELF else rest
        else:
            del result[step]
    return result


def of_paths(paths: Iterable[str]) -> Fields:
    """From dotted paths of field names."""
    fields: Fields = {}
    for path in paths:
        one: Fields = {}
        for name in reversed(path.split(".")):
            one = {f"f:{name}": one}
        fields = union(fields, one)
    return fields


def value_step(value: Any) -> str:
    return f"v:{orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()}"


def key_step(keys: dict[str, Any]) -> str:
    return f"k:{orjson.dumps(keys, option=orjson.OPT_SORT_KEYS).decode()}"


def ordered(fields: Fields, *, by_value: bool) -> Fields:
    """A copy with its steps sorted as text. With `by_value`, port 80 comes before port 443."""
    text = orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)
    result: Fields = orjson.loads(text)
    if by_value and _LATER_NUMBERED_ITEM.search(text):
        _sort_items(result)
    return result


def _sort_items(fields: Fields) -> None:
    for node in fields.values():
        if node:
            _sort_items(node)
    if len(fields) > 1 and next(reversed(fields))[0] == "k":
        for step in sorted((step for step in fields if step[0] == "k"), key=_key_rank):
            fields[step] = fields.pop(step)


def _key_rank(step: str) -> list[tuple[str, float, str]]:
    keys = orjson.loads(step[2:]).items()
    return [(name, value, "") if type(value) in (int, float) else (name, math.inf, str(value)) for name, value in keys]


def read(given: Any) -> Fields:
    """A client's set, with each step spelt as this module spells it. Raises ValueError."""
    if not isinstance(given, dict):
        raise ValueError("a set of fields must be an object")
    fields: Fields = {}
    for step, node in given.items():
        below = {} if step == SELF else read(node)
        fields[_respelt(step)] = {} if below == _ONLY_SELF else below
    return fields


def _respelt(step: str) -> str:
    kind, text = step[:2], step[2:]
    if step == SELF or kind == "f:" or (kind == "i:" and text.isdecimal()):
        return step
    if kind == "v:":
        return value_step(_value_in_step(text))
    if kind == "k:" and isinstance(keys := _value_in_step(text), dict):
        return key_step(keys)
    raise ValueError("a step must start with f:, k:, v: or i:")


def _value_in_step(text: str) -> Any:
    """The body's limit on nesting does not reach into JSON that is inside a key."""
    value = orjson.loads(text)
    if is_too_deep(value):
        raise ValueError(TOO_DEEP)
    return value


def paths(fields: Fields, prefix: str = "") -> Iterator[str]:
    """Each member as Kubernetes names it in a conflict, such as `.spec.containers[name="web"].image`."""
    for step in sorted(fields.keys() - {SELF}):
        path = prefix + _shown(step)
        if is_member(fields[step]):
            yield path
        yield from paths(fields[step], path)


def _shown(step: str) -> str:
    kind, text = step[:2], step[2:]
    if kind == "k:":
        return f"[{','.join(f'{name}={orjson.dumps(value).decode()}' for name, value in orjson.loads(text).items())}]"
    return {"f:": f".{text}", "v:": f"[={text}]"}.get(kind, f"[{text}]")

"""Which fields an object has, and which differ between two objects."""

from typing import Any, NamedTuple

from resources.schema.ownership.fields import SELF, Fields, with_self
from resources.schema.ownership.shapes import Shape

_ABSENT: Any = object()


class Difference(NamedTuple):
    changed: Fields  # added or modified
    removed: Fields


def stated(shape: Shape, value: Any) -> Fields:
    """What a configuration claims: its values, list items and map entries, but not the declared fields around them."""
    fields: Fields = {}
    if type(value) is dict and shape.splits_maps:
        for name, member in value.items():
            if type(member) is not dict and type(member) is not list:
                fields[f"f:{name}"] = {}
                continue
            own = shape.member(name)
            below = stated(own, member)
            if name not in shape.declared:
                fields[f"f:{name}"] = with_self(below)
            elif below or member == {} or not _is_split(own, member):  # an empty map is a claim, an empty list none
                fields[f"f:{name}"] = below
    elif type(value) is list and shape.splits_lists:
        for step, item in shape.items(value).items():
            fields[step] = with_self(stated(shape.rest, item))
    return fields


def compare(shape: Shape, old: Any, new: Any) -> Difference:
    """The differences below two values."""
    changed: Fields = {}
    removed: Fields = {}
    before, after = _parts(shape, old), _parts(shape, new)
    for step, value in after.items():
        previous = before.get(step, _ABSENT)
        if previous is _ABSENT:
            changed[step] = _whole(_shape_at(shape, step), value)
        elif previous != value or type(previous) is not type(value):
            _compare_part(_shape_at(shape, step), step, previous, value, Difference(changed, removed))
    for step in before.keys() - after.keys():
        removed[step] = _whole(_shape_at(shape, step), before[step])
    return Difference(changed, removed)


def _compare_part(shape: Shape, step: str, old: Any, new: Any, into: Difference) -> None:
    changed, removed = compare(shape, old, new)
    has_parts = _is_split(shape, old), _is_split(shape, new)
    # A null is an empty container where the schema expects one.
    fills_or_empties = (old is None or new is None) and any(has_parts) and (old or new) and shape.is_typed
    if not (all(has_parts) or fills_or_empties):
        into.changed[step] = with_self(changed)
    elif changed:
        into.changed[step] = changed
    if removed:
        into.removed[step] = removed


def _is_split(shape: Shape, value: Any) -> bool:
    return shape.splits_maps if type(value) is dict else type(value) is list and shape.splits_lists


def _parts(shape: Shape, value: Any) -> dict[str, Any]:
    if not _is_split(shape, value):
        return {}
    return {f"f:{name}": member for name, member in value.items()} if type(value) is dict else shape.items(value)


def _shape_at(shape: Shape, step: str) -> Shape:
    return shape.member(step[2:]) if step[0] == "f" else shape.rest


def _whole(shape: Shape, value: Any) -> Fields:
    """A value that has come or gone, with everything in it. Every create runs this, so it is written out flat."""
    fields: Fields = {SELF: {}}
    if type(value) is dict and value and shape.splits_maps:
        for name, member in value.items():
            kind = type(member)
            fields[f"f:{name}"] = _whole(shape.member(name), member) if kind is dict or kind is list else {}
    elif type(value) is list and value and shape.splits_lists:
        for step, item in shape.items(value).items():
            fields[step] = _whole(shape.rest, item)
    else:
        return {}
    return fields

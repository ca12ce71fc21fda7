"""Lays an applied configuration over an object, and takes out what its manager no longer states.

No function changes its arguments, and results may share parts with them.
"""

from typing import Any

from resources.machinery.field import show
from resources.schema.base import WrongShape
from resources.schema.ownership.fields import SELF, Fields, is_member
from resources.schema.ownership.shapes import Shape


def merge(shape: Shape, live: Any, config: Any, path: str = "") -> Any:
    """Raises WrongShape if the items of a list cannot be told apart."""
    if type(config) is dict and shape.splits_maps:
        merged = dict(live) if type(live) is dict else {}
        for name, member in config.items():
            kind = type(member)
            if kind is dict or kind is list or member is None:
                member = merge(shape.member(name), merged.get(name), member, f"{path}.{name}")
            merged[name] = member
        return merged
    if type(config) is list and shape.splits_lists:
        return _merge_lists(shape, live if type(live) is list else [], config, path)
    if config is None and live and shape.is_typed:  # a null states no part, so the parts of others stay
        return live if (shape.splits_maps if type(live) is dict else shape.splits_lists) else None
    return config


def _merge_lists(shape: Shape, live: list[Any], config: list[Any], path: str) -> list[Any]:
    """The configuration orders the items that it names. The others keep their places among them as far as they can."""
    wanted = shape.items(config)
    for step, item in wanted.items():
        if type(item) is tuple:
            raise WrongShape(f"{path} has more than one item with the key {show(step[2:])}")
        if step == "k:{}":
            raise WrongShape(f"{path} has an item with none of the list's keys")
    steps = list(map(shape.step, live))
    present = shape.items(live)
    awaited = [step for step in reversed(wanted) if step in present]
    merged, position = [], 0
    for step, item in wanted.items():
        while position < len(live) and not (awaited and steps[position] == awaited[-1]):
            if steps[position] not in wanted:
                merged.append(live[position])
            position += 1
        if awaited and awaited[-1] == step:
            awaited.pop()
            position += 1
        merged.append(merge(shape.rest, present.get(step), item, f"{path}[{step[2:]}]"))
    return merged + [item for step, item in zip(steps[position:], live[position:], strict=True) if step not in wanted]


def prune(shape: Shape, value: Any, dropped: Fields, kept: Fields, *, nulls: bool) -> Any:
    """Remove what `dropped` has and `kept` lacks. A declared field counts as being in any set that reaches into it.

    With `nulls`, a map that loses its last member becomes null, even if `kept` has the map itself.
    """
    if type(value) is dict and shape.splits_maps:
        rest = dict(value)
        for step in dropped.keys() - {SELF}:
            if step[0] != "f" or (name := step[2:]) not in value:
                continue
            if _is_abandoned(step, dropped, kept, name in shape.declared):
                del rest[name]
            elif dropped[step]:
                rest[name] = prune(shape.member(name), value[name], dropped[step], kept.get(step, {}), nulls=nulls)
        return None if nulls and value and not rest else rest
    if type(value) is list and shape.splits_lists:
        return [
            prune(shape.rest, item, dropped[step], kept.get(step, {}), nulls=nulls) if dropped.get(step) else item
            for step, item in zip(map(shape.step, value), value, strict=True)
            if not (step in dropped and _is_abandoned(step, dropped, kept, False))
        ]
    return value


def _is_abandoned(step: str, dropped: Fields, kept: Fields, declared: bool) -> bool:
    if declared:
        return step not in kept
    return is_member(dropped[step]) and not (step in kept and is_member(kept[step]))

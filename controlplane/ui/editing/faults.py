"""What is wrong with a draft, and where in its text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from resources.machinery.errors import AlreadyExists, BadRequest, Invalid, StatusError
from resources.machinery.meta import Object
from resources.registry.resource import Resource
from resources.schema.base import WrongShape
from resources.schema.custom.schema import RULES_NOT_CHECKED

_MOST_LOCATED = 100
_PLACE = re.compile(r"invalid YAML at line (\d+)")


class Fault(NamedTuple):
    message: str
    field: str = ""
    line: int = 0

    @classmethod
    def of_syntax(cls, message: str) -> "Fault":
        place = _PLACE.search(message)
        return cls(message, line=int(place[1]) if place else 0)


class Faulty(Exception):
    def __init__(self, *faults: Fault) -> None:
        self.faults = list(faults)


def of_causes(error: StatusError) -> list[Fault]:
    """Without the cause that only refers to the others, which a person would take for one more fault."""
    causes = (error.details or {}).get("causes") or () if isinstance(error, Invalid) else ()
    found = [Fault(each.get("message", error.message), each.get("field", "").replace("<nil>", "")) for each in causes]
    return [fault for fault in found if not fault.message.endswith(RULES_NOT_CHECKED)]


def of_refusal(error: StatusError, resource: Resource, obj: Object) -> list[Fault]:
    if found := of_causes(error):
        return found
    if isinstance(error, AlreadyExists):
        return [Fault(f"That name is taken: {error.message}", "metadata.name")]
    if isinstance(error, BadRequest):
        try:
            unknown = resource.schema.decode(obj)[1]
        except WrongShape as shape:
            path, must, why = str(shape).partition(" must ")
            return [Fault(f"must {why}", path) if must else Fault(error.message)]
        if unknown:
            return [Fault(f"Unknown field: a {resource.kind.kind} has no such field", path) for path in unknown]
    return [Fault(error.message)]


def located(faults: list[Fault], text: str) -> list[Fault]:
    """Each with the line of its field, or of the nearest field around it. The text has already been read once."""
    root = None
    if any(fault.field for fault in faults):
        with suppress(yaml.YAMLError):
            root = next(yaml.compose_all(text, yaml.CBaseLoader), None)
    first = (fault._replace(line=fault.line or line_of(root, fault.field)) for fault in faults[:_MOST_LOCATED])
    return [*first, *faults[_MOST_LOCATED:]]


def is_within(path: str, outer: str) -> bool:
    return path.startswith(outer) and path[len(outer) : len(outer) + 1] in ("", ".", "[")


def line_of(node: Any, path: str) -> int:
    line, path = 0, f".{path}"
    while steps := [step for step in _steps(node) if is_within(path, step[0])]:
        spelling, start, node = max(steps, key=lambda step: len(step[0]))
        line, path = start.start_mark.line + 1, path.removeprefix(spelling)
    return line


def _steps(node: Any) -> Iterator[tuple[str, Any, Any]]:
    """How a path spells each step down from a node, the node where that step starts, and the one it leads to."""
    if isinstance(node, yaml.SequenceNode):
        yield from ((f"[{position}]", item, item) for position, item in enumerate(node.value))
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from ((f".{key.value}", key, value), (f"[{key.value}]", key, value))

"""An object's spec and status as labelled values to read. A large one is cut off, and the YAML has the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from controlplane.ui.editing.schemas import title
from resources.machinery import meta
from resources.machinery.meta import Object

MOST_VALUES, DEEPEST, LONGEST_TEXT = 150, 6, 1000
_SHOWN_ELSEWHERE = ("apiVersion", "kind", "metadata", "status")
# The conditions have a table of their own, and the others are a controller's notes to itself.
_NOT_FOR_READING = ("conditions", "observedGeneration", "lastScheduleTimes", "terminalDigest")


@dataclass
class Value:
    label: str = ""  # An item of a list has none.
    description: str = ""
    text: str = ""
    members: list["Value"] = field(default_factory=list)
    is_list: bool = False
    omitted: int = 0  # members


def spec_of(obj: Object, schema: Object) -> Value:
    """A kind need not keep its fields under `spec`."""
    fields = {name: value for name, value in obj.items() if name not in _SHOWN_ELSEWHERE}
    if fields.keys() == {"spec"}:
        return _Reader().read(fields["spec"], schema.get("properties", {}).get("spec", {}))
    return _Reader().read(fields, schema)


def new_object(obj: Object, schema: Object) -> Value:
    """Its name and namespace, and then its spec."""
    spec, metadata = spec_of(obj, schema), obj["metadata"]
    named = [Value(name.title(), text=metadata[name]) for name in ("name", "namespace") if metadata.get(name)]
    return Value(members=named + ([] if spec.is_list else spec.members), omitted=spec.omitted)


def changes(old: Object, new: Object, schema: Object) -> Value | None:
    """The fields of the spec that differ. None if something else does too, which only the YAML would show."""
    before, after = old.get("spec"), new.get("spec")
    if not (isinstance(before, dict) and isinstance(after, dict) and meta.same(old | {"spec": 0}, new | {"spec": 0})):
        return None
    known, reader = schema.get("properties", {}).get("spec", {}).get("properties", {}), _Reader()
    names = [name for name in {**before, **after} if not meta.same(before.get(name), after.get(name))]
    members = []
    for name in names[:MOST_VALUES]:
        was, now = (
            reader.read(each.get(name), known.get(name), label) for each, label in ((before, "Was"), (after, "Now"))
        )
        members.append(Value(_cut(title(name, known[name]) if name in known else name), members=[was, now]))
    return Value(members=members, omitted=len(names) - len(members)) if members else None


def status_of(obj: Object, schema: Object) -> Value:
    if isinstance(status := obj.get("status", {}), dict):
        status = {name: value for name, value in status.items() if name not in _NOT_FOR_READING}
    return _Reader().read(status, schema.get("properties", {}).get("status", {}))


class _Reader:
    def __init__(self) -> None:
        self._left = MOST_VALUES

    def read(self, value: Any, schema: Any, label: str = "", depth: int = 0) -> Value:
        schema = schema if isinstance(schema, dict) else {}  # `additionalProperties` may be a boolean.
        shown = Value(_cut(label), _cut(schema.get("description", "")), is_list=isinstance(value, list))
        if not isinstance(value, dict | list):
            shown.text = ("No", "Yes")[value] if isinstance(value, bool) else "" if value is None else _cut(str(value))
            return shown
        for member in _members(value, schema) if depth < DEEPEST else ():
            if not self._left:
                break
            self._left -= 1
            shown.members.append(self.read(*member, depth + 1))
        shown.omitted = len(value) - len(shown.members)
        return shown


def _members(value: Object | list[Any], schema: Object) -> Iterable[tuple[Any, Any, str]]:
    """Each with its schema and label, plain values first. The keys of a map are data, and stay as they are."""
    if isinstance(value, list):
        return ((item, schema.get("items"), "") for item in value)
    known = schema.get("properties", {})
    names = [*(name for name in known if name in value), *(name for name in value if name not in known)]
    return (
        (value[name], known[name], title(name, known[name]))
        if name in known
        else (value[name], schema.get("additionalProperties"), name)
        for name in sorted(names, key=lambda name: isinstance(value[name], dict | list))
    )


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"

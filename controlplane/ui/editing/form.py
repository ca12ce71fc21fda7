"""A form for a custom object or an action's arguments, made from its schema.

The form is a view of a draft. A control whose text comes back as it was shown changes nothing, so whatever the person
did not touch, or the form cannot show, stays exactly as it is.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from controlplane.ui.editing import drafts
from controlplane.ui.editing.faults import Fault, Faulty, is_within
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.registry.resource import Resource

_DEPTH, _MOST_CONTROLS = 5, 1500  # past either, an object is one YAML box
_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}
_LIMITS = {"minimum": "Minimum", "maximum": "Maximum", "maxLength": "Longest", "format": "Format", "pattern": "Pattern"}
_METADATA = {
    "name": {"type": "string", "description": "It cannot be changed later."},
    "namespace": {"type": "string"},
    "labels": {"type": "object", "description": "For selecting objects. One “key: value” on each line."},
    "annotations": {"type": "object", "description": "Notes for people and tools. One “key: value” on each line."},
}


def schema_of(resource: Resource) -> Object:
    """With its descriptions. Empty for a built-in kind."""
    versions = resource.definition.load()["spec"]["versions"] if resource.definition else []
    served = next((version for version in versions if version["name"] == resource.name.version), None)
    return meta.dig(served, "schema", "openAPIV3Schema") or {}


@dataclass
class Control:
    steps: tuple[str, ...]
    schema: Object
    required: bool
    widget: str  # group, choice, text, lines, number or yaml
    text: str = ""
    members: list["Control"] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    is_set: bool = False

    @property
    def path(self) -> str:
        return ".".join(self.steps)

    @property
    def name(self) -> str:
        """Of its input. Unlike the path, it is exact whatever characters the steps have."""
        return "f-" + "-".join(step.encode().hex() for step in self.steps)

    @property
    def choices(self) -> dict[str, Any]:
        values = self.schema.get("enum") or ([True, False] if self.schema.get("type") == "boolean" else [])
        return {_json(value): value for value in values if value is not None}

    @property
    def options(self) -> list[tuple[str, str]]:
        return [(text, _label(value)) for text, value in self.choices.items()]

    @property
    def default(self) -> str:
        return _label(self.schema["default"]) if "default" in self.schema else ""

    @property
    def hints(self) -> list[str]:
        hints = [f"Default: {self.default}"] if self.default else []
        hints += [f"{title}: {self.schema[name]}" for name, title in _LIMITS.items() if name in self.schema]
        if self.widget == "yaml":
            is_list = self.schema.get("type") == "array"
            hints.append("YAML list, each item after a dash" if is_list else "YAML")
            if names := (self.schema.get("items", {}) if is_list else self.schema).get("properties"):
                hints.append(f"Fields: {', '.join(names)}")
        return hints

    @property
    def rows(self) -> int:
        return min(self.text.count("\n") + 2, 16)

    @property
    def is_open(self) -> bool:
        return len(self.steps) == 1 or self.required or self.is_set or any(c.errors or c.text for c in self.walk())

    def walk(self) -> Iterator["Control"]:
        yield self
        for member in self.members:
            yield from member.walk()

    def read(self, text: str) -> Any:
        """None for a control that was emptied."""
        if self.widget in ("text", "lines"):
            return text or None
        if self.widget == "choice":
            return self.choices.get(text)
        return drafts.read_value(text)


class Form:
    def __init__(self, schema: Object, draft: Object) -> None:
        self._draft, self._left = draft, _MOST_CONTROLS
        self.description = schema.get("description", "")
        self.controls = self._members((), {"properties": {}} | schema, draft)

    @classmethod
    def of_object(cls, resource: Resource, draft: Object, is_new: bool) -> "Form":
        schema = schema_of(resource)
        fixed = {"apiVersion", "kind", "metadata", *({"status"} & resource.subresources.keys())}
        identity = ["name", "namespace"][: 1 + resource.namespaced] if is_new else []
        own = {name: _METADATA[name] for name in (*identity, "labels", "annotations")}
        properties = {"metadata": {"properties": own, "required": identity}}
        properties |= {name: member for name, member in schema.get("properties", {}).items() if name not in fixed}
        return cls(schema | {"properties": properties}, draft)

    def filled(self, posted: Mapping[str, Any]) -> Object:
        """The draft with what was typed. The controls keep that text, even if this raises Faulty."""
        draft: Object = meta.clone(self._draft)
        faults = []
        for control in self._all():
            text = drafts.typed(posted.get(control.name, control.text))
            if control.widget != "group" and text != control.text:
                control.text = text
                try:
                    _put(draft, control.steps, control.read(text))
                except Faulty as error:
                    faults += [Fault(fault.message, control.path) for fault in error.faults]
        if faults:
            raise Faulty(*faults)
        return draft

    def show(self, faults: list[Fault]) -> list[tuple[Fault, str]]:
        """Put each fault beside the nearest control. Returns them with that control's name, if there is one."""
        controls, placed = sorted(self._all(), key=lambda control: -len(control.steps)), []
        for fault in faults:
            control = next((control for control in controls if is_within(fault.field, control.path)), None)
            if control:
                control.errors.append(
                    fault.message if fault.field == control.path else f"{fault.field}: {fault.message}"
                )
            placed.append((fault, control.name if control else ""))
        return placed

    def _all(self) -> Iterator[Control]:
        return (each for control in self.controls for each in control.walk())

    def _members(self, steps: tuple[str, ...], schema: Object, value: Object) -> list[Control]:
        properties, required = schema["properties"], set(schema.get("required", ()))
        self._left -= len(properties)
        controls = [self._control((*steps, n), member, n in required, value.get(n)) for n, member in properties.items()]
        return sorted(controls, key=lambda each: (not each.required, each.widget == "group")) if steps else controls

    def _control(self, steps: tuple[str, ...], schema: Object, required: bool, value: Any) -> Control:
        control, kind = Control(steps, schema, required, "yaml", is_set=value is not None), schema.get("type", "")
        fits = value is None or type(value) in _TYPES.get(kind, (dict,))
        # A definition may give properties to a field of any type, but only an object has members.
        is_closed = kind in ("object", "") and not schema.get("x-kubernetes-preserve-unknown-fields")
        if fits and is_closed and 0 < len(schema.get("properties", ())) <= self._left and len(steps) < _DEPTH:
            control.widget, control.members = "group", self._members(steps, schema, value or {})
        elif control.choices and (value is None or _json(value) in control.choices):
            control.widget, control.text = "choice", "" if value is None else _json(value)
        elif fits and kind == "string" and (value or "").replace("\n", "").isprintable():
            control.widget, control.text = "lines" if "\n" in (value or "") else "text", value or ""
        elif kind in ("integer", "number") and not isinstance(value, dict | list):
            control.widget, control.text = "number", "" if value is None else _json(value)
        elif value is not None:
            control.text = drafts.write(value)
        return control


def _put(holder: Object, steps: tuple[str, ...], value: Any) -> None:
    """An optional object goes with its last field, or else it could never be taken away again."""
    name, rest = steps[0], steps[1:]
    if rest:
        inner = holder.get(name) or {}
        _put(inner, rest, value)
        value = inner if inner or name in ("metadata", "spec") else None
    meta.put(holder, name, value)


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _label(value: Any) -> str:
    return value if value and isinstance(value, str) else _json(value)

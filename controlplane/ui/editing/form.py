"""A form for an object or an action's arguments: which control shows each field of a schema, and where.

The form is a view of a draft. Whatever the person did not touch, or the form cannot show, stays exactly as it is.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from controlplane.ui.editing import controls, references, schemas
from controlplane.ui.editing.controls import ABSENT, Choice, Control, Group, Name, Posted, Row, Rows, Section, Text
from controlplane.ui.editing.faults import Fault, Faulty, is_within
from controlplane.ui.editing.schemas import schema_of
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS
from resources.machinery.nesting import TOO_DEEP, is_too_deep
from resources.registry.resource import ActionHook, Resource

# A form that would have too many controls is made shallower, and what lies below its depth is written in YAML.
_DEPTH, _MOST_CONTROLS, _MOST_ROWS, _MOST_ADDED_CONTROLS = 9, 1500, 200, 10_000
_OPEN = "x-kubernetes-preserve-unknown-fields"
_FREE_FORM = {
    "type": "object",
    "title": "Other fields",
    "description": 'A value is text, unless it is JSON, such as 5, true or {"a": [1]}.',
    _OPEN: True,
}
_NARROWING = ("kind", "group", "apiGroup", "apiVersion", "namespace")
_METADATA = {
    "name": {"type": "string", "description": "It cannot be changed later."},
    "namespace": {"type": "string"},
    "labels": schemas.TEXTS | {"description": "For finding and selecting objects."},
    "annotations": schemas.TEXTS | {"description": "Notes for people and tools."},
}


class Form:
    def __init__(self, schema: Object, draft: Object, *, is_new: bool = True, namespace: str = "") -> None:
        """Pickers offer the objects in `namespace`."""
        self.namespace, self.description = namespace, schema.get("description", "")
        for depth in range(_DEPTH, 0, -1):
            builder = _Builder(depth, _MOST_CONTROLS if depth > 1 else float("inf"))
            with suppress(Faulty):
                self._root = builder.group(_Place(can_lock=not is_new), schema, draft, name="f", label="")
                break
        builder.room = _MOST_ADDED_CONTROLS
        self._root.fill({}, "", [])  # gives each control its path
        self.controls = self._root.controls

    @classmethod
    def of_object(cls, resource: Resource, draft: Object, is_new: bool) -> "Form":
        schema = schemas.of_secret(draft) if resource.name == SECRETS else schema_of(resource)
        fixed = {"apiVersion", "kind", "metadata", *({"status"} & resource.subresources.keys())}
        identity = ["name", "namespace"][: 1 + resource.namespaced] if is_new else []
        own = {name: _METADATA[name] for name in (*identity, "labels", "annotations")}
        properties = {"metadata": {"type": "object", "properties": own, "required": identity, schemas.ORDERED: True}}
        properties |= {name: member for name, member in schema.get("properties", {}).items() if name not in fixed}
        namespace = str(draft["metadata"].get("namespace") or "")
        form = cls(schema | {"properties": properties}, draft, is_new=is_new, namespace=namespace)
        form.controls = _sections(form._root, identity)
        return form

    @classmethod
    def of_action(cls, hook: ActionHook, namespace: str) -> "Form":
        return cls(schemas.marked(hook.arguments, (), hook.references), {}, namespace=namespace)

    def filled(self, posted: Posted) -> Object:
        """The draft with what was typed. The controls keep that text, even if this raises Faulty."""
        faults: list[Fault] = []
        draft: Object = self._root.fill(posted, "", faults)
        if is_too_deep(draft):
            faults.append(Fault(f"The {TOO_DEEP}."))
        if faults:
            raise Faulty(*faults)
        return draft

    def show(self, faults: list[Fault]) -> list[tuple[Fault, str]]:
        """Put each fault beside the nearest control. Returns them with its name, and a field's label for its path."""
        every = [each for control in self.controls for each in control.walk() if each.path]
        shown = {_dotted(each.path): each for each in reversed(every)}  # A group shares its path with its other fields.
        paths, placed = sorted(shown, key=len, reverse=True), []
        for fault in faults:
            field = _dotted(fault.field)
            path = next((path for path in paths if is_within(field, path)), "")
            if path:
                shown[path].errors.append(fault.message if field == path else f"{fault.field}: {fault.message}")
            label = shown[path].label if path and field == path else fault.field
            placed.append((fault._replace(field=label), shown[path].name if path else ""))
        return placed


def _dotted(path: str) -> str:
    """The server writes a map's entry as `a[key]` or as `a.key`."""
    return path.replace("[", ".").replace("]", "")


def _sections(root: Group, identity: list[str]) -> list[Control]:
    """The name and the spec come first, and the rest is folded away. With no spec, the other fields take its place."""
    rest = dict(root.members)
    metadata = rest.pop("metadata")
    more = dict(metadata.members) if isinstance(metadata, Group) else {"metadata": metadata}
    first = {name: more.pop(name) for name in identity if name in more}
    spec, others = rest.pop("spec", None), {"": root.others} if root.others else {}
    main = {name: rest.pop(name) for name in list(rest) if not spec or rest[name].required}
    sections = [Section(name="identity", label="", members=first)]
    if isinstance(spec, Group) and spec.controls and not spec.is_optional:
        label = spec.schema.get("title", "Settings")
        about: Object = {"name": spec.name, "schema": spec.schema, "path": spec.path, "locked": spec.locked}
        sections.append(Section(label=label, members=spec.members, others=spec.others, **about))
    elif spec:
        main = {"spec": spec} | main
    sections.append(Section(name="fields", label="", members=main | ({} if spec else others)))
    rest |= others if spec else {}
    label = "More settings" if rest else "Labels and annotations"
    more = {f"metadata.{name}": control for name, control in more.items()}
    sections.append(Section(name="more", label=label, members=rest | more, is_folded=True))
    return [section for section in sections if section.controls]


@dataclass(frozen=True)
class _Place:
    """Where in the schema a control is."""

    steps: tuple[str, ...] = ()  # the names of the fields that lead to it
    depth: int = 0
    can_lock: bool = False
    locked: bool = False
    siblings: Collection[str] = ()


@dataclass
class _Builder:
    """Raises Faulty when it has no room for another control."""

    depth: int
    room: float

    def control(self, place: _Place, schema: Object, value: Any, **about: Any) -> Control:
        self.room -= 1
        if self.room < 0:
            raise Faulty(Fault("That is too many new rows at once. Add fewer, or write them in YAML."))
        about["locked"] = place.locked
        is_unset, kind = value is ABSENT or value is None, schema.get("type")
        if kind in ("object", "array") or (kind is None and "properties" in schema):
            if is_unset or isinstance(value, list if kind == "array" else dict):
                return self._container(place, schema, value, about)
            return controls.Yaml(schema=schema, value=value, **about)
        about |= {"schema": schema, "value": value}
        is_text = is_unset or (isinstance(value, str) and Text.fits(value))
        if Choice.among(schema) and (is_unset or Choice.offers(schema, value)):
            return Choice(**about)
        if schemas.SECRET in schema and (is_unset or isinstance(value, str)):
            return controls.SecretValue(**about)
        if kind == "string" and is_text:
            return self._text(place, about)
        if kind in ("integer", "number") and (is_unset or type(value) in (int, float)):
            return controls.Number(**about)
        if schema.get("x-kubernetes-int-or-string") and (is_text or type(value) is int):
            return controls.NumberOrText(**about)
        is_scalar = kind is None and not isinstance(value, dict | list)
        return controls.Anything(**about) if is_scalar else controls.Yaml(**about)

    def group(self, place: _Place, schema: Object, value: Any, **about: Any) -> Group:
        properties, required = schema.get("properties", {}), schema.get("required", ())
        given, members = value if isinstance(value, dict) else {}, {}
        for name, member in properties.items():
            immutable, held = schemas.is_immutable(name, member, schema), given.get(name, ABSENT)
            is_fixed = schemas.must_stay_unset(name, schema) if held is ABSENT or held is None else immutable
            locked = place.locked or (place.can_lock and is_fixed)
            inner = _Place((*place.steps, name), place.depth + 1, place.can_lock, locked, properties)
            labels = {"name": _input_name(about["name"], name), "label": schemas.title(name, member)}
            members[name] = self.control(inner, member, held, required=name in required, immutable=immutable, **labels)
        if not schema.get(schemas.ORDERED) and place.steps:
            ranks = {name: (not each.required, isinstance(each, Group | Rows)) for name, each in members.items()}
            members = {name: members[name] for name in sorted(members, key=ranks.__getitem__)}
        others = None
        if schema.get(_OPEN):
            known = {*properties, *(() if place.depth else ("apiVersion", "kind"))}
            rest = {name: held for name, held in given.items() if name not in known}
            others = self.control(place, _FREE_FORM, rest, name=f"{about['name']}-others", label="Other fields")
        return Group(schema=schema, value=value, members=members, others=others, **about)

    def _container(self, place: _Place, schema: Object, value: Any, about: Object) -> Control:
        given = () if value is ABSENT or value is None else value
        is_list = schema.get("type") == "array"
        item = schema.get("items" if is_list else "additionalProperties")
        if is_list and item and Choice.among(item) and all(Choice.offers(item, each) for each in given):
            return controls.Checkboxes(schema=schema, value=value, **about)
        if isinstance(item, dict) and schemas.SECRET in item:  # however many, since YAML would take them in base64
            return self._rows(place, schema, item, value, about)
        if place.depth >= self.depth:
            return controls.Yaml(schema=schema, value=value, **about)
        if not is_list and (schema.get("properties") or not (item or schema.get(_OPEN))):
            is_needed = about.get("required") or place.steps in (("spec",), ("metadata",))
            return self.group(place, schema, value, is_optional=not (is_needed and "properties" in schema), **about)
        if len(given) > _MOST_ROWS or not (is_list or all(map(_is_one_line, given))):
            return controls.Yaml(schema=schema, value=value, **about)
        return self._rows(place, schema, item if isinstance(item, dict) else {}, value, about)

    def _rows(self, place: _Place, schema: Object, item: Object, value: Any, about: Object) -> Rows:
        is_list, inner = schema.get("type") == "array", replace(place, depth=place.depth + 1, can_lock=False)
        name, label = about["name"], about["label"]

        def row(name: str, key: Any = ABSENT, held: Any = ABSENT) -> Row:
            is_added = key is ABSENT
            if is_list:
                title = f"{label}: new item" if is_added else f"{label}: item {key + 1}"
            else:
                title = f"{label}: new value" if is_added else f"{label}: value of {key}"
            control = self.control(inner, item, held, name=f"{name}-value", label=title, required=True)
            if isinstance(control, Group):
                control.is_optional = False
            key_label = f"{label}: new key" if is_added else f"{label}: key {key}"
            key_control = None if is_list else Name(name=f"{name}-key", label=key_label, value=key)
            return Row(name=name, control=control, key=key_control, is_added=is_added)

        entries = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
        rows = [row(f"{name}-r{number}", *entry) for number, entry in enumerate(entries)]
        if not item and not is_list:
            schema = {"description": _FREE_FORM["description"]} | schema
        return Rows(schema=schema, value=value, rows=rows, blank=row(f"{name}-new"), new_row=row, **about)

    def _text(self, place: _Place, about: Object) -> Control:
        query = references.referred(place.steps, about["schema"], place.siblings)
        is_name = query is not None or place.steps == ("metadata", "name")
        if not is_name or (isinstance(about["value"], str) and not _is_one_line(about["value"])):
            return Text(**about)
        group = about["name"].rpartition("-")[0]
        narrowing = [name for name in _NARROWING if name in place.siblings and place.steps[-1] == "name"]
        return Name(query=query, siblings={name: _input_name(group, name) for name in narrowing}, **about)


def _input_name(group: str, field: str) -> str:
    return f"{group}-{field.encode().hex()}"


def _is_one_line(text: str) -> bool:
    return not any(character in text for character in "\0\r\n")

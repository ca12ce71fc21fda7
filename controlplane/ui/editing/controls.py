"""The widgets of a form. Each shows one value of a draft, and reads what a browser sends back for it.

A control whose inputs come back as they were shown, or do not come back, returns the very value that it was given.
"""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, ClassVar

import orjson
import yaml

from controlplane.ui.editing import drafts, redaction, schemas
from controlplane.ui.editing.faults import Fault, Faulty
from resources.machinery.meta import Object

ABSENT: Any = object()  # the value of a field that is not there, which null is not
Posted = Mapping[str, Any]
_INTEGER = re.compile(r"-?(0|[1-9][0-9]*)")
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]+")
_MOST_SHOWN = 12  # of a group with more fields, those that are optional and unset are folded away


@dataclass(kw_only=True, eq=False)
class Control:
    widget: ClassVar[str]  # the name of its template
    name: str  # of its input, exact whatever characters the path has
    label: str
    schema: Object = field(default_factory=dict)
    value: Any = ABSENT
    path: str = ""
    required: bool = False
    immutable: bool = False
    locked: bool = False
    errors: list[str] = field(default_factory=list)

    def fill(self, posted: Posted, path: str, faults: list[Fault]) -> Any:
        """The value after what was typed, which the control goes on showing. A row's path moves with its place."""
        self.path = path
        try:
            return self._read(posted, faults)
        except Faulty as error:
            faults += [Fault(fault.message, path) for fault in error.faults]
            return self.value

    def _read(self, posted: Posted, faults: list[Fault]) -> Any:
        raise NotImplementedError

    def walk(self) -> Iterator["Control"]:
        yield self

    @property
    def is_set(self) -> bool:
        return self.value is not ABSENT and self.value is not None

    @property
    def has_errors(self) -> bool:
        return any(control.errors for control in self.walk())

    @property
    def disabled(self) -> bool:
        """A fault opens the lock, since the value may have been changed in the YAML."""
        return self.locked and not self.has_errors

    @property
    def default(self) -> str:
        return _label(self.schema["default"]) if self.schema.get("default") not in (None, "", [], {}) else ""

    @property
    def hints(self) -> list[str]:
        if self.locked:
            return ["Cannot be changed"] if self.immutable else []
        default = [f"Default: {self.default}"] if self.default else []
        return [*default, *schemas.limits(self.schema), *(["Cannot be changed later"] if self.immutable else [])]

    def _emptied(self, empty: Any) -> Any:
        return empty if self.required or self.default else ABSENT


@dataclass(kw_only=True, eq=False)
class Input(Control):
    """A value that is one piece of text in the form."""

    widget = "line"
    text: str = ""

    def __post_init__(self) -> None:
        self.text = self._shown = self._show() if self.is_set else ""

    def _read(self, posted: Posted, faults: list[Fault]) -> Any:
        self.text = drafts.typed(posted.get(self.name, self._shown))
        if self.text == self._shown:
            return self.value
        return self._parse(self.text) if self.text else ABSENT

    def _show(self) -> str:
        return _json(self.value)

    def _parse(self, text: str) -> Any:
        raise NotImplementedError

    @property
    def placeholder(self) -> str:
        return self.default

    @property
    def rows(self) -> int:
        return min(self.text.count("\n") + 1, 16)


class Text(Input):
    """A text area even for one line, since an input would join the lines that are pasted into it."""

    widget = "text"

    @staticmethod
    def fits(text: str) -> bool:
        """A browser cannot return NUL, nor tell one kind of line break from another."""
        return "\0" not in text and ("\r" not in text or text.count("\r") == text.count("\n") == text.count("\r\n"))

    def _plain(self) -> str:
        return str(self.value) if self.is_set else ""

    def _show(self) -> str:
        return drafts.typed(self._plain())

    def _parse(self, text: str) -> Any:
        return text.replace("\n", "\r\n") if "\r" in self._plain() else text


@dataclass(kw_only=True, eq=False)
class Name(Text):
    """With a `query`, it offers the names of other objects. `siblings` are the inputs that narrow those down."""

    widget = "line"
    query: dict[str, str] | None = None
    siblings: dict[str, str] = field(default_factory=dict)

    @property
    def picker(self) -> str:
        return "" if self.query is None else _json({"query": self.query, "siblings": self.siblings})


class SecretValue(Text):
    """Plain text, whatever the draft holds. A hidden or binary value shows as empty, and stays unless typed over."""

    def _plain(self) -> str:
        if not self.is_set or redaction.is_stand_in(self.value):
            return ""
        with suppress(ValueError):
            text = base64.b64decode(self.value, validate=True).decode() if self._is_encoded else str(self.value)
            return text if self.fits(text) else ""
        return ""

    def _parse(self, text: str) -> Any:
        plain = super()._parse(text)
        return base64.b64encode(plain.encode()).decode() if self._is_encoded else plain

    @property
    def _is_encoded(self) -> bool:
        return bool(self.schema[schemas.SECRET] == "base64")

    @property
    def placeholder(self) -> str:
        if not self.is_set or not self.value or self._shown:
            return ""
        return f"{'Hidden' if redaction.is_stand_in(self.value) else 'Not text'}. Type to replace it."


class Number(Input):
    def _parse(self, text: str) -> Any:
        text, whole = text.strip(), self.schema.get("type") == "integer"
        if _LEADING_ZERO.fullmatch(text):
            raise Faulty(Fault(f"Write {text} without a zero in front."))
        if _INTEGER.fullmatch(text):
            return _integer(text)
        with suppress(orjson.JSONDecodeError):
            if not whole and type(number := orjson.loads(text)) is float:
                return number
        raise Faulty(Fault("Write a whole number, such as 10." if whole else "Write a number, such as 10 or 2.5."))


class NumberOrText(Text):
    def _parse(self, text: str) -> Any:
        return _integer(text) if _INTEGER.fullmatch(text) else super()._parse(text)


class Anything(Input):
    """For a value of no fixed type: what is JSON is read as that, and all else is text."""

    widget = "text"

    def _show(self) -> str:
        is_plain = isinstance(self.value, str) and self.value.isprintable() and self._parse(self.value) is self.value
        return self.value if is_plain and self.value else _json(self.value)

    def _parse(self, text: str) -> Any:
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(text)
            if not isinstance(value, int | float) or _json(value) == text:  # The version 1.10 is not the number 1.1.
                return value
        return text


class Yaml(Input):
    """For what no other widget can show: a value of the wrong type, or one that is too large or too deep."""

    widget = "yaml"

    def _show(self) -> str:
        return drafts.write(self.value)

    def _parse(self, text: str) -> Any:
        value, lines = drafts.read_value(text), text.split("\n")
        with suppress(yaml.YAMLError):
            for event in yaml.parse(text, yaml.CBaseLoader):
                if isinstance(event, yaml.ScalarEvent) and not event.style and (end := event.end_mark):
                    after = "".join(lines[end.line : end.line + 1])[end.column :].strip()
                    if _LEADING_ZERO.fullmatch(event.value) or (not event.value and after.startswith("#")):
                        typed = event.value or after
                        raise Faulty(Fault(f'YAML would not keep {typed} as it is. Put it in quotes: "{typed}".'))
        if value is None and text.lstrip().startswith("#"):
            raise Faulty(Fault("YAML takes this for a comment. Put it in quotes."))
        return ABSENT if value is None and not self.schema.get("nullable") else value

    @property
    def hints(self) -> list[str]:
        names = (self.schema.get("items") or self.schema).get("properties")
        return [*super().hints, "In YAML", *([f"Fields: {', '.join(names)}"] if names else [])]


class Choice(Input):
    widget = "choice"

    @staticmethod
    def among(schema: Object) -> dict[str, Any]:
        values = schema.get("enum") or ([True, False] if schema.get("type") == "boolean" else [])
        return {_json(value): value for value in values if value is not None}

    @classmethod
    def offers(cls, schema: Object, value: Any) -> bool:
        return _json(value) in cls.among(schema)

    def _parse(self, text: str) -> Any:
        if text not in (choices := self.among(self.schema)):
            raise Faulty(Fault("This is not one of the choices."))
        return choices[text]

    @property
    def options(self) -> list[tuple[str, str]]:
        return [(text, _label(value)) for text, value in self.among(self.schema).items()]

    @property
    def hints(self) -> list[str]:
        return [hint for hint in super().hints if hint != f"Default: {self.default}"]  # The first option says it.


@dataclass(kw_only=True, eq=False)
class Checkboxes(Control):
    """A list of choices."""

    widget = "checkboxes"

    def __post_init__(self) -> None:
        self._choices = Choice.among(self.schema["items"])
        given = self.value if self.is_set else self.schema.get("default") or []
        self._ticked = self._shown = [text for text in map(_json, given) if text in self._choices]

    def _read(self, posted: Posted, faults: list[Fault]) -> Any:
        if self.name not in posted:
            return self.value
        ticked = [text for place, text in enumerate(self._choices) if f"{self.name}-c{place}" in posted]
        self._ticked = [text for text in self._shown if text in ticked] + [t for t in ticked if t not in self._shown]
        if self._ticked == self._shown:
            return self.value
        return [self._choices[text] for text in self._ticked] or self._emptied([])

    @property
    def options(self) -> list[tuple[str, bool]]:
        return [(_label(value), text in self._ticked) for text, value in self._choices.items()]


@dataclass(kw_only=True, eq=False)
class Row:
    """An item of a list, or with a `key` an entry of a map."""

    name: str
    control: Control
    key: Name | None
    is_added: bool
    is_removed: bool = False


@dataclass(kw_only=True, eq=False)
class Rows(Control):
    """A list or a map. The page's script copies `blank` to add a row, numbering the copies from n0."""

    widget = "rows"
    rows: list[Row]
    blank: Row
    new_row: Callable[[str], Row]

    def _read(self, posted: Posted, faults: list[Fault]) -> Any:
        self.rows = [row for row in self.rows if not row.is_added]
        for name in (f"{self.name}-n{number}" for number in count()):
            if f"{name}-added" not in posted:
                break
            self.rows.append(self.new_row(name))
        entries: dict[Any, Any] = {}
        for row in self.rows:
            row.is_removed = f"{row.name}-removed" in posted
            self._read_row(row, posted, entries, [] if row.is_removed else faults)
        before = (self.value if self.blank.key else dict(enumerate(self.value))) if self.is_set else {}
        if _are_identical(entries, before):
            return self.value
        return (entries or self._emptied({})) if self.blank.key else (list(entries.values()) or self._emptied([]))

    def _read_row(self, row: Row, posted: Posted, entries: dict[Any, Any], faults: list[Fault]) -> None:
        key = row.key.fill(posted, "", faults) if row.key else len(entries)
        path = "" if row.is_removed else self.path if key is ABSENT else f"{self.path}[{key}]"
        value = row.control.fill(posted, path, faults)
        if value is ABSENT and isinstance(row.control, Group | Rows | Checkboxes):
            value = [] if row.control.schema.get("type") == "array" else {}
        is_blank = value is ABSENT and (key is ABSENT or not row.key)
        if row.is_removed or (row.is_added and is_blank):
            return
        if value is ABSENT and isinstance(row.control, Text | Anything):
            value = ""
        if key is ABSENT:
            faults.append(Fault("A row has no key. Type one, or remove the row.", self.path))
        elif key in entries:
            faults.append(Fault(f"The key {key} is in more than one row.", self.path))
        elif value is not ABSENT:
            entries[key] = value
        elif not any(fault.field == path for fault in faults):
            faults.append(Fault("Give a value, or remove the row.", path))

    def walk(self) -> Iterator[Control]:
        yield self
        for row in self.rows:
            yield from row.control.walk()


@dataclass(kw_only=True, eq=False)
class Group(Control):
    """An object with known fields. An optional one has a checkbox, since `{}` and absence can differ in meaning."""

    widget = "group"
    members: dict[str, Control]
    others: Control | None = None  # the fields that the schema allows without naming them
    is_optional: bool = False

    def __post_init__(self) -> None:
        self.is_included = self.is_set

    def _read(self, posted: Posted, faults: list[Fault]) -> Any:
        is_dropped = False
        if self.is_optional and self.name in posted:
            self.is_included = f"{self.name}-included" in posted
            is_dropped = not self.is_included
        faults, before = [] if is_dropped else faults, self.value if self.is_set else {}
        after = dict(before)
        if self.others and (others := self.others.fill(posted, self.path, faults)) is not self.others.value:
            after = {name: value for name, value in after.items() if name not in self.others.value}
            if isinstance(others, dict) and not others.keys() & (after.keys() | self.members.keys()):
                after |= others
            elif others is not ABSENT:
                faults.append(Fault("Give each of the other fields a name that this form does not have.", self.path))
        for name, member in self.members.items():
            after[name] = member.fill(posted, f"{self.path}.{name}" if self.path else name, faults)
        after = {name: value for name, value in after.items() if value is not ABSENT}
        if is_dropped:
            return ABSENT if self.is_set else self.value
        if _are_identical(after, before) and self.is_included == self.is_set:
            return self.value
        self.is_included = True
        needed = (name for name, member in self.members.items() if member.required and isinstance(member, Group))
        return after | {name: {} for name in needed if name not in after and not self.is_set}

    def walk(self) -> Iterator[Control]:
        yield self
        for member in self.controls:
            yield from member.walk()

    @property
    def default(self) -> str:
        """Only what the members do not say for themselves, under their labels."""
        if not isinstance(given := self.schema.get("default"), dict):
            return super().default
        unsaid = ((self.members.get(name), name, _label(value)) for name, value in given.items())
        return "; ".join(
            f"{member.label if member else name} = {text}"
            for member, name, text in unsaid
            if not (member and member.default == text)
        )

    @property
    def controls(self) -> list[Control]:
        return [*self.members.values(), *([self.others] if self.others else [])]

    @property
    def shown(self) -> list[Control]:
        few = len(self.members) <= _MOST_SHOWN or self.schema.get(schemas.ORDERED)
        wanted = [each for each in self.controls if few or each.required or each.is_set or each.has_errors]
        return wanted or self.controls

    @property
    def folded(self) -> list[Control]:
        shown = set(self.shown)
        return [each for each in self.controls if each not in shown]

    @property
    def is_open(self) -> bool:
        return self.required or self.is_included or self.has_errors


@dataclass(kw_only=True, eq=False)
class Section(Group):
    """A card of the page. It only arranges controls, which other groups read."""

    widget = "section"
    is_folded: bool = False


def _are_identical(left: dict[Any, Any], right: dict[Any, Any]) -> bool:
    return left.keys() == right.keys() and all(value is right[key] for key, value in left.items())


def _integer(text: str) -> int:
    if len(text) > 20 or not -(2**63) <= int(text) < 2**63:
        raise Faulty(Fault("This number is too large."))
    return int(text)


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _label(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ", ".join(map(_label, value))
    return value if value and isinstance(value, str) else _json(value)

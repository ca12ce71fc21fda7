"""What a form makes of what a browser sends back for it. The real templates are rendered, with no server."""

import base64
import random
from html.parser import HTMLParser
from pathlib import Path

import pytest
import yaml
from django.template import Context, Engine

from controlplane.ui.editing import schemas
from controlplane.ui.editing.faults import Faulty
from controlplane.ui.editing.form import Form
from resources.machinery import meta

ROOT = Path(__file__).parents[2]
PAGE = Engine(dirs=[ROOT / "templates" / "controlplane"]).from_string(
    '{% for control in form.controls %}{% include "ui/_control.html" %}{% endfor %}'
)
TEXT, OPEN = {"type": "string"}, {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
TEXTS = ["", " ", "a", "010", "#f00", "null", "1.10", "\n", "\n\na\n", "a\r\nb\r\n", "a\rb\n", "\0", "\x85\u2028", "\t"]
TEXTS += ["</textarea>&amp;\"'", "é😀", "\ufeff", "a.b[0]", "{}"]
SCALARS = [*TEXTS, None, True, False, 0, -1, 2**63 - 1, 1.0, 1e300, -0.5]


class Browser(HTMLParser):
    """The fields that a browser would send, changed as HTML's parser and its forms change them."""

    def __init__(self, form):
        super().__init__()
        self.fields, self._open, self._templates = {}, None, 0
        page = PAGE.render(Context({"form": form}, use_l10n=False, use_tz=False))
        self.feed(page.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd"))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._templates += tag == "template"
        if self._templates or "disabled" in attrs:
            return
        if tag == "input" and (attrs.get("type") != "checkbox" or "checked" in attrs):
            self.fields[attrs["name"]] = attrs.get("value", "").replace("\n", "")
        elif tag in ("textarea", "select"):
            self._open, self.fields[attrs["name"]] = (tag, attrs["name"]), ""
        elif tag == "option" and "selected" in attrs and self._open:
            self.fields[self._open[1]] = attrs["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.fields[self._open[1]] += data

    def handle_endtag(self, tag):
        self._templates -= tag == "template"
        if self._open and tag == self._open[0]:
            name, self._open = self._open[1], None
            self.fields[name] = self.fields[name].removeprefix("\n").replace("\n", "\r\n")


def any_schema(chance, depth=3):
    leaves = [TEXT, {"type": "integer"}, {"type": "number"}, {"type": "boolean"}, OPEN, {"type": "object"}]
    leaves += [TEXT | {"enum": TEXTS, "default": "a"}, {"x-kubernetes-int-or-string": True}, {}]
    if not depth or chance.random() < 0.3:
        return chance.choice(leaves)
    names = chance.sample(["name", "kind", "secretRef", "secretName", "size", *TEXTS], 3)
    fields = {"type": "object", "properties": {name: any_schema(chance, depth - 1) for name in names}}
    inner = fields["properties"][names[0]]
    containers = [{"type": "array", "items": inner}, {"type": "object", "additionalProperties": inner}]
    return chance.choice([fields, fields | {"required": names[:2]}, fields | OPEN, *containers])


def any_value(chance, schema):
    """Mostly of the schema's type, since a draft need not be valid."""
    if chance.random() < 0.1:
        return chance.choice([*SCALARS, [], {}, [None], {"a": {"b": []}}])
    if schema.get("type") == "array":
        return [any_value(chance, schema["items"]) for _ in range(chance.randrange(3))]
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        fields = dict.fromkeys(chance.sample(TEXTS, 2), values if isinstance(values, dict) else {})
        fields |= schema.get("properties", {})
        return {name: any_value(chance, each) for name, each in fields.items() if chance.random() < 0.7}
    return chance.choice(schema.get("enum") or (TEXTS if schema.get("type") == "string" else SCALARS))


def assert_only_what_is_typed_changes(schema, value):
    schema, draft = {"properties": {"spec": schema, "note": TEXT}}, {"spec": value}
    fields = Browser(Form(schema, meta.clone(draft), is_new=False)).fields

    assert meta.same(Form(schema, meta.clone(draft), is_new=False).filled(fields), draft)
    fields[name_of("note")] = "new"
    assert meta.same(Form(schema, meta.clone(draft), is_new=False).filled(fields), draft | {"note": "new"})


def name_of(*steps):
    return "-".join(["f", *(step.encode().hex() for step in steps)])


def test_an_untouched_form_changes_nothing():
    for seed in range(200):
        chance = random.Random(seed)
        schema = any_schema(chance)
        assert_only_what_is_typed_changes(schema, any_value(chance, schema))


@pytest.mark.parametrize("file", sorted((ROOT / "tests/definitions/examples").iterdir()), ids=lambda file: file.stem)
def test_an_untouched_form_of_a_definition_changes_nothing(file):
    chance, examples = random.Random(file.name), list(filter(None, yaml.safe_load_all(file.read_text())))
    for definition in filter(None, yaml.safe_load_all((file.parents[1] / "crds" / file.name).read_text())):
        for version in definition["spec"]["versions"]:
            schema = version["schema"]["openAPIV3Schema"]
            for value in (*examples, *(any_value(chance, schema) for _ in range(3))):
                assert_only_what_is_typed_changes(schema, meta.clone(value))


def test_a_secret_keeps_every_value_but_the_one_typed_over():
    values = [*(text.encode() for text in TEXTS), bytes(range(256))]
    data = {"password": "(hidden 0123456789ab)", "other": "(hidden ba9876543210)"}
    draft = {"data": data | {f"k{place}": base64.b64encode(value).decode() for place, value in enumerate(values)}}
    form = Form(schemas.of_secret(draft), draft)

    filled = form.filled(Browser(form).fields | {f"{name_of('data')}-r0-value": "changeme"})

    assert filled == {"data": draft["data"] | {"password": base64.b64encode(b"changeme").decode()}}


def typed(schema, value, fields):
    """The field `x` after these inputs, whose names continue its own."""
    form = Form({"properties": {"x": schema}}, {} if value is None else {"x": value})
    return form.filled(Browser(form).fields | {name_of("x") + name: text for name, text in fields.items()}).get("x")


def added(key, value):
    return {"-n0-added": "", "-n0-key": key, "-n0-value": value}


@pytest.mark.parametrize(
    ("schema", "before", "fields", "after"),
    [
        (TEXT, None, {"": "010"}, "010"),
        (TEXT, "a", {"": "\r\na\r\nb\r\n"}, "\na\nb\n"),
        (TEXT, "a\r\nb", {"": "a\r\nc"}, "a\r\nc"),
        (TEXT, "a", {"": ""}, None),
        ({"type": "number"}, None, {"": " 2.5 "}, 2.5),
        ({"x-kubernetes-int-or-string": True}, None, {"": "80"}, 80),
        ({"x-kubernetes-int-or-string": True}, None, {"": "010"}, "010"),
        (schemas.TEXTS, None, added("color", "#ff0000"), {"color": "#ff0000"}),
        (schemas.TEXTS, {"a": "b"}, added("empty", ""), {"a": "b", "empty": ""}),
        (schemas.TEXTS, {"a": "b"}, added("", ""), {"a": "b"}),
        (schemas.TEXTS, {"a": "b"}, {"-r0-key": "c"}, {"c": "b"}),
        (OPEN, None, added("color", "#ff0000"), {"color": "#ff0000"}),
        (OPEN, None, added("version", "1.10"), {"version": "1.10"}),
        (OPEN, None, added("selfSigned", "{}"), {"selfSigned": {}}),
        ({"type": "object"}, None, {"-included": "on"}, {}),
        ({"type": "object", "properties": {"a": TEXT}}, None, {"-included": "on"}, {}),
        ({"type": "object", "properties": {"a": TEXT}}, {"a": "b"}, {"-61": ""}, {}),
        ({"type": "array", "items": TEXT}, ["a", "b"], {"-r0-removed": "on"}, ["b"]),
        ({"type": "array", "items": TEXT, "default": ["a"]}, ["a"], {"-r0-removed": "on"}, []),
        ({"type": "array", "items": TEXT | {"enum": ["a", "b"]}}, ["b"], {"-c0": "on"}, ["b", "a"]),
    ],
)
def test_what_is_typed_is_stored(schema, before, fields, after):
    assert meta.same(typed(schema, before, fields), after)


@pytest.mark.parametrize(
    ("schema", "before", "fields", "says"),
    [
        ({"type": "integer"}, None, {"": "010"}, "without a zero in front"),
        ({"type": "integer"}, None, {"": "0x10"}, "whole number"),
        ({"type": "integer"}, None, {"": "9" * 5000}, "too large"),
        ({"type": "number"}, None, {"": "1e999"}, "Write a number"),
        (schemas.TEXTS, {"a": "b"}, added("a", "c"), "more than one row"),
        (schemas.TEXTS, None, added("", "c"), "no key"),
        (schemas.TEXTS, "not a map", {"": "color: #ff0000"}, 'in quotes: "#ff0000"'),
        (schemas.TEXTS, "not a map", {"": "mode: 010"}, 'in quotes: "010"'),
    ],
)
def test_what_would_not_be_stored_as_typed_is_refused(schema, before, fields, says):
    with pytest.raises(Faulty) as refusal:
        typed(schema, before, fields)

    assert [(fault.field, says in fault.message) for fault in refusal.value.faults] == [("x", True)]


def test_a_value_that_is_nested_too_deeply_is_refused():
    with pytest.raises(Faulty) as refusal:
        typed(OPEN, None, added("deep", "[" * 500 + "]" * 500))

    assert "levels deep" in refusal.value.faults[0].message

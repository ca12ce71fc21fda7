import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.machinery.field import Path
from resources.schema.base import WrongShape
from resources.schema.builtin import MOST_UNKNOWN_FIELDS
from resources.schema.custom import CustomSchema, pattern_fault, unknown_fields, validate_value
from resources.schema.custom.correlation import ABSENT, old_items

TEXT = {"type": "string", "maxLength": 1, "pattern": "^a"}
NUMBER = {"type": "integer", "minimum": 1, "multipleOf": 2, "default": 2}
ITEM = {"type": "object", "required": ["a"], "properties": {"a": TEXT, "b": NUMBER}}
MAP_LIST = {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"], "items": ITEM}
EMBEDDED = {"type": "object", "x-kubernetes-embedded-resource": True, "x-kubernetes-preserve-unknown-fields": True}
SPECS = [
    ITEM | {"oneOf": [{"required": ["b"]}, {"properties": {"a": {"format": "uri"}}}], "not": {"maxProperties": 1}},
    MAP_LIST,
    {"type": "array", "x-kubernetes-list-type": "set", "items": {"x-kubernetes-int-or-string": True, "enum": [1, "a"]}},
    {"type": "object", "additionalProperties": ITEM | {"default": {"a": "a"}}},
    {"type": "object", "properties": {"a": MAP_LIST, "b": TEXT | {"nullable": True}}},
]
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2.0, 2.5, 1e300, 2**63, "", "a", "bb"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)
seeded = settings(derandomize=True, deadline=None, max_examples=100)


def schema_of(spec):
    return CustomSchema(lambda: {"type": "object", "properties": {"spec": spec}})


SCHEMAS = st.sampled_from([schema_of(spec) for spec in SPECS])


def containers(value):
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return set() if members is None else {id(value)}.union(*map(containers, members))


@seeded
@given(SCHEMAS, VALUES)
def test_decoding_gives_a_fresh_object_that_decodes_to_itself(schema, spec):
    body = {"spec": spec}
    sent = copy.deepcopy(body)

    obj, _ = schema.decode(body)

    assert body == sent
    assert not containers(obj) & (containers(body) | containers(schema.decode(body)[0]))
    assert schema.decode(obj) == (obj, [])


@seeded
@given(SCHEMAS, VALUES, VALUES)
def test_an_update_has_no_fault_that_a_create_would_not(schema, spec, old_spec):
    obj, old = schema.decode({"spec": spec})[0], schema.decode({"spec": old_spec})[0]

    assert set(schema.validate(obj, old)) <= set(schema.validate(obj))


@seeded
@given(st.sampled_from([schema_of(SPECS[index]) for index in (0, 2, 3)]), VALUES)
def test_an_unchanged_object_without_map_lists_is_always_accepted(schema, spec):
    obj = schema.decode({"spec": spec})[0]

    assert schema.validate(obj, copy.deepcopy(obj)) == []


def test_the_schema_is_loaded_once_on_first_use_and_kept_without_descriptions():
    loads = []

    def load():
        loads.append(1)
        return {"type": "object", "description": "A widget.", "properties": {"description": TEXT | {"title": "Text"}}}

    schema = CustomSchema(load)
    assert loads == []

    assert schema.validate(schema.decode({"description": "a"})[0]) == []
    assert loads == [1]
    assert "description" not in schema.tree
    assert schema.tree["properties"]["description"] == TEXT


def test_the_tree_declares_the_fields_of_each_resource():
    root = schema_of(EMBEDDED).tree["properties"]

    for fields in (root, root["spec"]["properties"]):
        assert fields["kind"] == {"type": "string"}
        assert fields["metadata"]["properties"]["finalizers"]["x-kubernetes-list-type"] == "set"


def test_pruning_alone_adds_no_defaults():
    assert schema_of(ITEM).prune({"kind": "Widget", "spec": {"c": 1}}) == {"kind": "Widget", "spec": {}}


def test_unknown_fields_are_named_by_path_up_to_a_limit():
    schema = schema_of(MAP_LIST)

    assert schema.decode({"metadata": {"x": 1}, "spec": [{}, {"c": 1}]})[1] == ["metadata.x", "spec[1].c"]
    assert len(schema.decode({"spec": [{"c": 1}] * 1000})[1]) == MOST_UNKNOWN_FIELDS


def test_unreadable_metadata_is_named_by_path():
    with pytest.raises(WrongShape, match=r"^spec\[1\]\.metadata\.name must be a string"):
        schema_of({"type": "array", "items": EMBEDDED}).decode({"spec": [{}, {"metadata": {"name": 1}}]})


def test_a_long_list_is_ratcheted_item_by_item():
    old = {"spec": [{"a": f"long{n}", "b": 2} for n in range(20_000)]}

    errors = schema_of(MAP_LIST).validate({"spec": [{"a": "new"}, *reversed(old["spec"])]}, old)

    assert [str(error.path) for error in errors] == ["spec[0].a"]


def test_only_the_items_of_a_map_list_have_old_items():
    old = [{"a": "x", "b": 1}, {"a": 1}, {}]

    assert old_items(MAP_LIST, [{"a": True}, {"a": "x"}, 3, {}], old) == [ABSENT, old[0], ABSENT, ABSENT]
    assert old_items({"type": "array"}, old, old) == [ABSENT] * 3


def test_a_default_is_checked_against_its_own_part_of_a_schema():
    errors = validate_value(ITEM, {"b": 3}, Path("default"))

    assert {str(error.path) for error in errors} == {"default.a", "default.b"}
    assert unknown_fields(ITEM, {"a": "a", "c": 1}) == ["c"]
    assert unknown_fields(ITEM | {"x-kubernetes-embedded-resource": True}, {"kind": 1, "metadata": {"x": 1}}) == []


def test_a_bad_pattern_is_explained_and_not_logged(capfd):
    assert pattern_fault(r"^\pL+$") is None
    assert "(?=" in pattern_fault("(?=a)")
    assert capfd.readouterr().err == ""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.machinery import limits, meta
from resources.machinery.errors import BadRequest, Invalid, RequestEntityTooLarge, StatusError
from resources.machinery.patch.json_patch import apply_json_patch
from resources.machinery.patch.merge import apply_merge_patch
from resources.machinery.patch.strategic import apply_strategic_patch

SCHEMA = {"properties": {"set": {"x-kubernetes-patch-strategy": "merge"}}}
SCHEMA["properties"]["whole"] = {"x-kubernetes-patch-strategy": "replace"}
SCHEMA["properties"]["env"] = {
    "x-kubernetes-patch-strategy": "merge,retainKeys",
    "x-kubernetes-patch-merge-key": "name",
    "items": SCHEMA,
}

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
keys = st.sampled_from(
    [
        *("env", "set", "whole", "name", "$patch", "$retainKeys"),
        *("$setElementOrder/env", "$setElementOrder/set", "$deleteFromPrimitiveList/set"),
    ]
)
values = st.recursive(
    st.sampled_from([None, 1, True, "a", "name", "delete", "replace"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(keys, values, max_size=3)
pointers = st.sampled_from(["", "/", "env", "/env", "/env/0", "/env/-", "/env/-1/name", "/set/9", "/whole/name"])
operations = st.fixed_dictionaries(
    {"op": st.sampled_from(["add", "remove", "replace", "move", "copy", "test"]), "path": pointers},
    optional={"from": pointers, "value": values},
)


def strategic(doc, patch):
    return apply_strategic_patch(doc, patch, SCHEMA)


def named(names):
    return [{"name": name} for name in names]


def deleting(name):
    return {"name": name, "$patch": "delete"}


def containers(value):
    if isinstance(value, dict | list):
        yield id(value)
        for child in value.values() if isinstance(value, dict) else value:
            yield from containers(child)


@pytest.mark.parametrize(
    ("operation", "result"),
    [
        ({"op": "add", "path": "/a/-", "value": 3}, {"a": [1, 2, 3]}),
        ({"op": "add", "path": "/a/-2", "value": 3}, {"a": [1, 3, 2]}),
        ({"op": "add", "path": "/x~1y~01", "value": 3}, {"a": [1, 2], "x/y~1": 3}),
        ({"op": "remove", "path": "/a/-1"}, {"a": [1]}),
        ({"op": "replace", "path": "/missing", "value": 3}, {"a": [1, 2], "missing": 3}),
        ({"op": "replace", "path": "", "value": {"b": 1}}, {"b": 1}),
        ({"op": "move", "from": "/a/0", "path": "/a/1"}, {"a": [2, 1]}),
        ({"op": "copy", "from": "/a", "path": "/a/0"}, {"a": [[1, 2], 1, 2]}),
        ({"op": "test", "path": "/missing", "value": None}, {"a": [1, 2]}),
    ],
)
def test_a_json_patch_operation_changes_the_document(operation, result):
    assert apply_json_patch({"a": [1, 2]}, [operation]) == result


@pytest.mark.parametrize(
    ("patch", "error"),
    [
        ({}, BadRequest),
        ([1], BadRequest),
        ([{"op": 7, "path": []}], BadRequest),
        ([{}], Invalid),
        ([{"op": "remove", "path": "/missing"}], Invalid),
        ([{"op": "add", "path": "/missing/b", "value": 1}], Invalid),
        ([{"op": "add", "path": "/a/3", "value": 1}], Invalid),
        ([{"op": "move", "from": "/a", "path": "/a/0"}], Invalid),
        ([{"op": "test", "path": "/a/0", "value": True}], Invalid),
        ([{"op": "replace", "path": "", "value": []}], Invalid),
        ([{"op": "copy", "from": "/a", "path": "/a/-"}] * 40, Invalid),
        ([{"op": "test", "path": "/a/0", "value": 1}] * (limits.PATCH_OPERATIONS + 1), RequestEntityTooLarge),
    ],
)
def test_a_bad_json_patch_is_refused(patch, error):
    with pytest.raises(error):
        apply_json_patch({"a": [1, 2]}, patch)


@pytest.mark.parametrize("ending", [[], [{"op": "copy", "from": "/a", "path": "/c"}]])
def test_a_json_patch_cannot_nest_past_the_limit(ending):
    wrap = [
        {"op": "add", "path": "/b", "value": {}},
        {"op": "move", "from": "/a", "path": "/b/a"},
        {"op": "move", "from": "/b", "path": "/a"},
    ]

    with pytest.raises(Invalid, match="levels deep"):
        apply_json_patch({"a": 1}, wrap * 3000 + ending)


def test_a_merge_patch_merges_objects_replaces_lists_and_drops_nulls():
    patched = apply_merge_patch({"a": {"b": 1, "c": 2}, "d": [1]}, {"a": {"b": None}, "d": [None, {"e": None}]})

    assert patched == {"a": {"c": 2}, "d": [None, {}]}


@pytest.mark.parametrize(
    ("patch", "names"),
    [
        ({"env": named("x")}, "xabcd"),
        ({"env": named("cx")}, "abcxd"),
        ({"env": named("db")}, "acdb"),
        ({"env": [deleting("b")]}, "acd"),
        ({"env": [*named("x"), {"$patch": "replace"}]}, "x"),
        ({"$setElementOrder/env": named("dcba")}, "dcba"),
        ({"$setElementOrder/env": named("ax"), "env": named("x")}, "axbcd"),
        ({"$setElementOrder/env": named("ax"), "env": [*named("x"), deleting("b")]}, "acdx"),
    ],
)
def test_a_merged_list_is_ordered_as_kubernetes_orders_it(patch, names):
    assert strategic({"env": named("abcd")}, patch) == {"env": named(names)}


@pytest.mark.parametrize(
    ("doc", "patch", "result"),
    [
        ({"set": [1, 2]}, {"set": [2, 3]}, {"set": [1, 2, 3]}),
        ({"set": [1, 2]}, {"$deleteFromPrimitiveList/set": [1]}, {"set": [2]}),
        ({"plain": [1, 2]}, {"plain": [3]}, {"plain": [3]}),
        ({"whole": {"a": 1}}, {"whole": {"b": 2}}, {"whole": {"b": 2}}),
        ({"m": {"a": 1}}, {"m": {"$patch": "replace", "b": 2}}, {"m": {"b": 2}}),
        ({"m": {"a": 1}}, {"m": {"$patch": "delete"}}, {"m": {}}),
        ({"a": 1, "b": 2}, {"$retainKeys": ["b", "c"], "c": 3}, {"b": 2, "c": 3}),
        ({}, {"env": [deleting("a"), {"name": "b", "value": None}]}, {"env": named("b")}),
    ],
)
def test_the_schema_and_directives_say_how_a_field_is_merged(doc, patch, result):
    assert strategic(doc, patch) == result


@pytest.mark.parametrize(
    "patch",
    [
        [],
        {"$patch": 7},
        {"$retainKeys": ["a"], "b": 1},
        {"env": [{"value": "no name"}]},
        {"env": [{"name": {}}]},
        {"$setElementOrder/env": 1},
        {"$setElementOrder/env": named("ab"), "env": named("ba")},
    ],
)
def test_a_malformed_strategic_patch_is_a_bad_request(patch):
    with pytest.raises(BadRequest):
        strategic({"env": named("ab")}, patch)


def test_long_lists_merge():
    forwards, backwards = named(range(30_000)), named(reversed(range(30_000)))

    assert strategic({"env": forwards}, {"env": backwards, "$setElementOrder/env": backwards}) == {"env": backwards}


def test_naming_one_large_item_again_and_again_is_refused():
    with pytest.raises(RequestEntityTooLarge):
        strategic({"env": [{"name": "a", "set": ["x" * 100_000]}]}, {"env": [{"name": "a", "set": []}] * 1000})


@seeded
@given(*[st.lists(st.sampled_from("abcdef"), unique=True)] * 2)
def test_the_patch_that_kubectl_computes_gives_the_wanted_list(stored, wanted):
    changes = named(name for name in wanted if name not in stored)
    changes += [deleting(name) for name in stored if name not in wanted]

    patched = strategic({"env": named(stored)}, {"env": changes, "$setElementOrder/env": named(wanted)})

    assert patched == {"env": named(wanted)}


@seeded
@given(objects, objects)
def test_a_merge_patch_without_lists_is_idempotent(doc, patch):
    patch = {key: value for key, value in patch.items() if "[" not in repr(value)}
    once = apply_merge_patch(doc, patch)

    assert apply_merge_patch(meta.clone(once), patch) == once


@pytest.mark.parametrize(
    ("apply", "patches"),
    [(apply_json_patch, st.lists(operations, max_size=3)), (apply_merge_patch, objects), (strategic, objects)],
    ids=["json", "merge", "strategic"],
)
@seeded
@given(data=st.data())
def test_any_patch_gives_an_object_or_a_client_error_and_is_left_untouched(apply, patches, data):
    doc = {"env": named("ab"), "set": ["a"], "whole": {"name": 1}} | data.draw(objects)
    patch = data.draw(patches | values)
    sent = meta.clone(patch)

    try:
        result = apply(doc, patch)
    except StatusError as error:
        assert error.code in (400, 422)
    else:
        assert isinstance(result, dict)
        assert set(containers(result)).isdisjoint(containers(patch))
    assert meta.same(patch, sent)

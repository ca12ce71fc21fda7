from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.machinery.jsonpath import LONGEST_PATH, JSONPath, JSONPathError

DOCUMENT = {
    "tags": {"example.com/tier": "gold"},
    "parts": [{"id": "a", "size": 1}, {"id": "b", "size": 2, "note": "x)]"}, {"id": "c", "size": 3, "spare": True}],
}
KEYS = st.text("ab.[]$@{}, /", min_size=1, max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.just("a"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)
FRAGMENTS = [*".[]()'\"\\*,:@$ }-01a", "..", "[?(", ")]", "==", "<", "true", ".parts", ".id", "[*]"]


@pytest.mark.parametrize(
    ("path", "found"),
    [
        pytest.param(r".tags.example\.com/tier", ["gold"], id="escaped-dot"),
        pytest.param(r".tags['example\.com/tier']", ["gold"], id="quoted-key"),
        pytest.param(".tags.missing.deeper", [], id="missing-key"),
        pytest.param(".tags.*", ["gold"], id="wildcard"),
        pytest.param(".parts[-1].id", ["c"], id="negative-index"),
        pytest.param(".parts[:-1].id", ["a", "b"], id="slice"),
        pytest.param(".parts[::2].id", ["a", "c"], id="stride"),
        pytest.param(".parts[2, 0].id", ["c", "a"], id="union-of-indexes"),
        pytest.param(".parts[0]['size','id']", [1, "a"], id="union-of-keys"),
        pytest.param("..size", [1, 2, 3], id="recursion"),
        pytest.param(".parts[?(@.size >= 2)].id", ["b", "c"], id="comparison"),
        pytest.param(".parts[?(@.spare==true)].id", ["c"], id="boolean"),
        pytest.param(".parts[?(@.note)].id", ["b"], id="existence"),
        pytest.param('.parts[?(@.note=="x)]")].id', ["b"], id="brackets-in-text"),
    ],
)
def test_a_path_finds_values_in_order(path, found):
    assert JSONPath(path).find(DOCUMENT) == found


@pytest.mark.parametrize("path", [".a[", ".a[b]", '.a["b"]', ".a[?(@.b]", ".a....b", ".a,b", ".a" * LONGEST_PATH])
def test_a_malformed_path_is_refused(path):
    with pytest.raises(JSONPathError):
        JSONPath(path)


@pytest.mark.parametrize("path", [".parts[3]", ".parts[::0]", ".tags[0]", ".parts[?(@.size=='1')]", ".tags word"])
def test_a_path_that_does_not_fit_the_value_fails(path):
    compiled = JSONPath(path)

    with pytest.raises(JSONPathError):
        compiled.find(DOCUMENT)


def test_a_search_that_multiplies_its_results_is_stopped():
    nested = 1
    for _ in range(60):
        nested = [nested]

    with pytest.raises(JSONPathError, match="visits more than"):
        JSONPath("[0,0]" * 60).find(nested)


def places(value, path=""):
    yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from places(member, path + "." + "".join(f"\\{character}" for character in key))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from places(item, f"{path}[{position}]")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(VALUES)
def test_every_value_is_found_by_its_own_path(document):
    for path, value in places(document):
        assert JSONPath(path).find(document) == [value]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join))
def test_any_text_finds_values_or_fails_cleanly(path):
    with suppress(JSONPathError):
        assert isinstance(JSONPath(path).find(DOCUMENT), list)

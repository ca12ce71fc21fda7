import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.machinery.errors import BadRequest
from resources.machinery.selectors import Selector, from_label_selector, from_labels, parse_fields, parse_labels

LABELLED = {"one": {"a": "1"}, "blank": {"a": "", "b": "x"}, "five": {"a": "5", "in": "in"}, "bare": {}}

seeded = settings(derandomize=True, deadline=None, database=None)
keys = st.sampled_from(["a", "b", "in", "example.com/c"])
values = st.sampled_from(["", "1", "x", "notin"])
expressions = st.fixed_dictionaries(
    {"key": keys, "operator": st.sampled_from(["In", "NotIn"]), "values": st.lists(values, min_size=1)}
) | st.fixed_dictionaries({"key": keys, "operator": st.sampled_from(["Exists", "DoesNotExist"])})


@pytest.mark.parametrize(
    ("text", "selected"),
    [
        (" ", "one blank five bare"),
        ("a", "one blank five"),
        ("! a", "bare"),
        ("a == 1", "one"),
        ("a=", "blank"),
        ("a!=1", "blank five bare"),
        ("a in (1, 5)", "one five"),
        ("a in ()", "blank"),
        ("a notin(1,)", "five bare"),
        ("in in (in)", "five"),
        ("a>1", "five"),
        ("a<5", "one"),
        ("a,!b,a!=5", "one"),
    ],
)
def test_a_label_selector_picks_the_matching_objects(text, selected):
    assert [name for name, labels in LABELLED.items() if parse_labels(text).matches(labels)] == selected.split()


@pytest.mark.parametrize(
    "text", ["a,", ",a", "a in (", "a in 1", "a in (1 2)", "!a=1", "a=1=2", "a b", "a>x", "a>-1", "a>", "-a", "a=é"]
)
def test_a_malformed_label_selector_is_a_bad_request(text):
    with pytest.raises(BadRequest, match="invalid label selector"):
        parse_labels(text)


def test_a_selector_prints_sorted_and_keeps_the_spelling_of_its_operators():
    selector = from_label_selector(
        {"matchLabels": {"z": "1"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["x"]}]}
    )

    assert str(selector) == "a in (x),z=1"
    assert str(parse_labels("d>1, c notin (y,x), !b, a==1")) == "a==1,!b,c notin (x,y),d>1"


def test_equalities_are_the_requirements_with_one_allowed_value():
    assert parse_labels("a=1,b in (2),c in (3,4),d!=5,e").equalities() == [("a", "1"), ("b", "2")]


def test_only_the_empty_selector_is_false():
    assert not any([Selector(), parse_labels(""), parse_fields(","), from_labels({}), from_label_selector({})])
    assert parse_labels("a")


@pytest.mark.parametrize(
    "expression",
    [
        {"key": "a", "operator": "Gt", "values": ["1"]},
        {"key": "a", "operator": "In"},
        {"key": "a", "operator": "Exists", "values": ["1"]},
        {"key": "a", "operator": "In", "values": ["not valid"]},
        {"operator": "Exists"},
    ],
)
def test_an_invalid_expression_is_a_bad_request(expression):
    with pytest.raises(BadRequest):
        from_label_selector({"matchExpressions": [expression]})


def test_a_field_selector_may_name_a_field_twice_and_end_in_a_comma():
    selector = parse_fields("status.phase!=Failed,status.phase!=Succeeded,")

    assert [selector.matches({"status.phase": phase}) for phase in ("Failed", "Succeeded", "")] == [False, False, True]


@pytest.mark.parametrize("text", ["a", "a=b=c", r"a=\b", "a=b\\", "a=b,c"])
def test_a_malformed_field_selector_is_a_bad_request(text):
    with pytest.raises(BadRequest, match="invalid field selector"):
        parse_fields(text)


@seeded
@given(st.text("\\,=! a\n"))
def test_any_field_value_can_be_escaped(value):
    escaped = value.replace("\\", "\\\\").replace(",", r"\,").replace("=", r"\=")

    assert parse_fields(f"f={escaped}").equalities() == [("f", value)]


@seeded
@given(st.dictionaries(keys, values), st.lists(expressions, max_size=4))
def test_a_printed_selector_parses_to_an_equal_one(labels, listed):
    selector = from_label_selector({"matchLabels": labels, "matchExpressions": listed})

    assert {parse_labels(str(selector))} == {selector}


@seeded
@given(st.dictionaries(keys, values), st.dictionaries(keys, values))
def test_labels_select_their_supersets(wanted, labels):
    assert from_labels(wanted).matches(labels) == (wanted.items() <= labels.items())

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.machinery import limits, meta
from resources.machinery.documents import read_json, read_yaml, read_yaml_documents, write_yaml
from resources.machinery.errors import BadRequest, RequestEntityTooLarge

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
texts = st.text() | st.text("01.e_xy-:#<=~ \t\n\r\x85\u2028\ufeff\"'\\", max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.sampled_from([0.5, -1.5e-9]) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


def nested(levels):
    return b"[" * levels + b"]" * levels


@pytest.mark.parametrize(
    ("raw", "value"),
    [
        (b'\xef\xbb\xbf{\r\n"a": "\xc3\xa9"}\r\n', {"a": "é"}),
        (rb'"\ud83d\ude00 \ud800 \\ud800"', "😀 \ufffd \\ud800"),
        (b'"\xff"', "\ufffd"),
        (b"9" * 30, 1e30),
    ],
)
def test_odd_json_is_read_as_kubernetes_reads_it(raw, value):
    assert read_json(raw) == (value, [])


@pytest.mark.parametrize("raw", [b"", b'{"a": hunter2}', b"NaN", b"1e999", b"{} {}", b'"hunter2\t"'])
def test_malformed_json_is_refused_by_place_and_not_quoted(raw):
    with pytest.raises(BadRequest, match=r"line 1, column \d+") as refusal:
        read_json(raw)
    assert "hunter2" not in refusal.value.message


@pytest.mark.parametrize(
    ("read", "raw"),
    [
        (read_json, b'{"a": [0, {"b": 1, "b" : 2, "b": ":"}]}'),
        (read_json, rb'{"a": [0, {"b": 1, "b": "\u003a"}]}'),
        (read_yaml, b'{"a": [0, {"b": 1, "b": ":"}]}'),
        (read_yaml, b"a:\n- 0\n- b: 1\n  b: ':'\n"),
    ],
)
def test_the_last_of_duplicate_keys_wins_and_its_path_is_reported(read, raw):
    assert read(raw) == ({"a": [0, {"b": ":"}]}, ["a[1].b"])


@pytest.mark.parametrize(("read", "prefix"), [(read_json, b""), (read_yaml, b""), (read_yaml, b"--- ")])
def test_nesting_is_limited(read, prefix):
    assert read(prefix + nested(limits.NESTING_LEVELS)).value == json.loads(nested(limits.NESTING_LEVELS))
    for levels in (limits.NESTING_LEVELS + 1, 1000, 20_000):
        for raw in (nested(levels), b'{"a": %s, "a": 1}' % nested(levels)):
            with pytest.raises(BadRequest):
                read(prefix + raw)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[y, On, NO, yEs, 'y', ~, Null]", [True, True, False, "yEs", "y", None, None]),
        ("[0777, 0o17, 08, -0x1F, 0b11, 1_000, 1e3, 2.0, .5]", [511, 15, 8, -31, 3, 1000, 1000, 2, 0.5]),
        ("[2001-01-01, 1:30, =, 1e999, _1]", ["2001-01-01", "1:30", "=", "1e999", "_1"]),
        ("[!!str 1, !!int '1', !!binary aGk=, !other 1]", ["1", 1, "hi", "1"]),
        ("{1: a, y: b, 1.5: c, 1e7: d, 0x10: e}", {"1": "a", "true": "b", "1.5": "c", "1e+07": "d", "16": "e"}),
        ("{<<: [{a: 1}, {a: 2, b: 2}], b: 3}", {"a": 1, "b": 3}),
        ("{a: 1, <<: {a: 2}}", {"a": 2}),
        ("{'<<': {a: 1}}", {"<<": {"a": 1}}),
        ('{"a": 2.0, "b": "2.0]"}', {"a": 2, "b": "2.0]"}),
        ("a: 1\n---\n[", {"a": 1}),
        ("", None),
    ],
)
def test_yaml_is_read_by_the_rules_of_kubernetes(text, value):
    assert meta.same(read_yaml(text.encode()).value, value)


@pytest.mark.parametrize(
    "text",
    ["[hunter2", ".inf", "!!int hunter2", "!!binary é", "*hunter2", "&a [*a]", "{~: 1}", "{[a]: 1}", "{<<: hunter2}"],
)
def test_malformed_yaml_is_refused_by_place_and_not_quoted(text):
    with pytest.raises(BadRequest, match=r"line [23], column \d+") as refusal:
        read_yaml(f"a: 1\nb: {text}".encode())
    assert "hunter2" not in refusal.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_make_no_difference(encoding):
    assert read_yaml("a: |\r\n  é\r\n  b\r\n".encode(encoding)).value == {"a": "é\nb\n"}


def test_an_alias_is_a_copy():
    first, second = read_yaml(b"[&a {b: []}, *a]").value
    first["b"].append(1)

    assert second == {"b": []}


def test_aliases_cannot_expand_past_the_body_limit():
    lines = ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(12))]

    with pytest.raises(RequestEntityTooLarge):
        read_yaml("\n".join(lines).encode())


def test_nested_merge_keys_cannot_multiply_the_work():
    fields = ",".join(f"k{n}" for n in range(10_000))

    with pytest.raises(RequestEntityTooLarge):
        read_yaml(("{<<: " * 100 + "{" + fields + "}" * 101).encode())


@pytest.mark.parametrize("links", [130, 300])
def test_aliases_cannot_nest_past_the_limit(links):
    lines = ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(links))]

    with pytest.raises(BadRequest, match="levels deep"):
        read_yaml("\n".join(lines).encode())


def test_a_file_gives_each_document_that_is_not_empty():
    assert read_yaml_documents(b"---\na: 1\na: 2\n---\n# none\n---\nb: 3\n") == [({"a": 2}, ["a"]), ({"b": 3}, [])]


def test_yaml_is_written_in_blocks_with_sorted_keys():
    written = write_yaml({"b": ["y", "2001-01-01", "é", {}], "a": "two\nlines\n"})

    assert written.decode() == 'a: |\n  two\n  lines\nb:\n- "y"\n- "2001-01-01"\n- é\n- {}\n'


@seeded
@given(values)
def test_written_yaml_reads_back_the_same(value):
    written = write_yaml({"v": value})

    assert meta.same(read_yaml(written).value, {"v": value})
    assert yaml.load(written, yaml.CSafeLoader) == {"v": value}


@seeded
@given(values, st.booleans())
def test_json_reads_the_same_through_either_reader(value, escaped):
    raw = json.dumps(value, ensure_ascii=escaped).encode()

    assert read_json(raw) == read_yaml(raw) == (value, [])


@seeded
@given(
    st.lists(
        st.sampled_from(
            [*b'[ ] { } , : " - ? &a *a << !!int !%ff | 1e9 .nan \\ud800 \xff \0 --- a'.split(), b" ", b"\n"]
        )
    ),
    st.sampled_from([read_json, read_yaml]),
)
def test_any_bytes_give_json_or_a_bad_request(pieces, read):
    try:
        value = read(b"".join(pieces)).value
    except BadRequest:
        return
    assert meta.clone(value) == value

import base64
import contextlib
import json
import random
import struct
from datetime import datetime

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.facts import table
from resources.machinery.limits import NESTING_LEVELS
from resources.machinery.names import GroupVersionKind, split_api_version
from resources.schema.base import WrongShape
from resources.schema.builtin import for_kind
from resources.schema.protobuf import decode_envelope

# What `kubectl create` sends, and what it prints with `--dry-run=client -o json`.
KUBECTL = {
    "secret": (
        "6b3873000a0c0a0276311206536563726574121d0a110a017312001a0022002a0032003800420012060a016b1201761a001a002200",
        {"kind": "Secret", "apiVersion": "v1", "metadata": {"name": "s"}, "data": {"k": "dg=="}},
    ),
    "service": (
        "6b3873000a0d0a02763112075365727669636512660a1b0a017312001a0022002a003200380042005a080a0361707012017312430a1e"
        "0a0738302d6874747012035443501850220a080110001a0468747470280012080a036170701201731a002209436c757374657249503a"
        "00420052005a00600068001a020a001a002200",
        {
            "kind": "Service",
            "apiVersion": "v1",
            "metadata": {"name": "s", "labels": {"app": "s"}},
            "spec": {
                "ports": [{"name": "80-http", "protocol": "TCP", "port": 80, "targetPort": "http"}],
                "selector": {"app": "s"},
                "type": "ClusterIP",
            },
            "status": {"loadBalancer": {}},
        },
    ),
    "quota": (
        "6b3873000a130a027631120d5265736f7572636551756f746112260a110a017112001a0022002a00320038004200120f0a0d0a036370"
        "7512060a043530306d1a001a002200",
        {
            "kind": "ResourceQuota",
            "apiVersion": "v1",
            "metadata": {"name": "q"},
            "spec": {"hard": {"cpu": "500m"}},
            "status": {},
        },
    ),
    "deployment": (
        "6b3873000a150a07617070732f7631120a4465706c6f796d656e74129b010a1b0a016412001a0022002a003200380042005a080a0361"
        "7070120164126e0800120a0a080a036170701201641a560a1a0a0012001a0022002a003200380042005a080a03617070120164123812"
        "1a0a01691201692a0042006a007200800100880100900100a201001a00320042004a0052005800600068008201008a01009a0100c201"
        "0022020a00280038001a0c0800100018002000280038001a002200",
        {
            "kind": "Deployment",
            "apiVersion": "apps/v1",
            "metadata": {"name": "d", "labels": {"app": "d"}},
            "spec": {
                "replicas": 0,
                "selector": {"matchLabels": {"app": "d"}},
                "template": {
                    "metadata": {"labels": {"app": "d"}},
                    "spec": {"containers": [{"name": "i", "image": "i", "resources": {}}]},
                },
                "strategy": {},
            },
            "status": {},
        },
    ),
}
# The kinds that have a body, with the names of their messages.
MESSAGES = {
    GroupVersionKind(**kind): name.replace("io.k8s", "k8s.io").replace("-", "_")
    for name, schema in table("schemas").items()
    if name.startswith(("io.k8s.api.", "io.k8s.apiextensions")) and not name.endswith("List")
    for kind in schema.get("x-kubernetes-group-version-kind", ())
}
DEFINITION = GroupVersionKind("apiextensions.k8s.io", "v1", "CustomResourceDefinition")


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def record(number, value):
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(int(value))
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def envelope(api_version, kind, message):
    return b"k8s\0" + record(1, record(1, api_version) + record(2, kind)) + record(2, message)


def invent(message, rng, depth):
    """A random value of a message or scalar type, as JSON and as the payload of a protobuf field."""
    text, number = rng.choice(["", "a", "naïve ☃"]), rng.choice([0, 1, -1, 300, 2**31 - 1])
    match message.rpartition(".")[2]:
        case "str":
            return text, text
        case "int":
            return number, number
        case "bool":
            return number > 0, number > 0
        case "double":
            return number / 2, number / 2
        case "bytes":
            return base64.b64encode(text.encode()).decode(), text
        case "Quantity":
            return "250m", record(1, "250m")
        case "IntOrString":
            return rng.choice([(number, record(2, number)), (text, record(1, 1) + record(3, text))])
        case "Time" | "MicroTime" as name:
            day = rng.choice(["1969-07-20T20:17:40", "1970-01-01T00:00:00", "2038-01-19T03:14:08"])
            seconds = int(datetime.fromisoformat(f"{day}Z").timestamp())
            return day + ("Z" if name == "Time" else ".000007Z"), record(1, seconds) + record(2, 7999)
        case "RawExtension" | "FieldsV1" | "JSON":
            return {text: [number]}, record(1, json.dumps({text: [number]}))
        case "ExtraValue":
            return [text], record(1, text)
        case "JSONSchemaPropsOrBool" if number:
            return number > 0, record(1, number > 0)
        case "JSONSchemaPropsOrStringArray" if number:
            return [text], record(2, text)
        case "JSONSchemaPropsOrBool" | "JSONSchemaPropsOrArray" | "JSONSchemaPropsOrStringArray" as name:
            value, payload = invent(message.partition("Or")[0], rng, depth)
            return value, record(2 if name.endswith("Bool") else 1, payload)
    return invent_fields(message, rng, depth)


def invent_fields(message, rng, depth):
    obj, data = {}, b""
    for number, (name, of, flags) in table("protobuf")[message].items():
        if rng.random() > (0.9 if depth < 5 else 0.1 if depth < 9 else 0):
            continue
        value, payload = invent(of, rng, depth + 1)
        obj |= {name: [value, value] if "r" in flags else {"key": value} if "m" in flags else value} if name else value
        payload = record(1, "key") + record(2, payload) if "m" in flags else payload
        data += record(int(number), payload) * (2 if "r" in flags else 1)
    return obj, data


def definition(schema):
    return envelope(DEFINITION.api_version, DEFINITION.kind, record(2, record(7, record(4, record(1, schema)))))


def normal_form(obj):
    return for_kind(GroupVersionKind(*split_api_version(obj["apiVersion"]), obj["kind"])).decode(obj)


@pytest.mark.parametrize(("sent", "printed"), KUBECTL.values(), ids=KUBECTL)
def test_what_kubectl_sends_means_what_it_prints(sent, printed):
    assert normal_form(decode_envelope(bytes.fromhex(sent))) == (printed, [])


@pytest.mark.parametrize("kind", MESSAGES, ids=lambda kind: f"{kind.api_version}/{kind.kind}")
def test_an_object_means_the_same_in_protobuf_and_in_json(kind):
    for seed in range(5):
        obj, data = invent(MESSAGES[kind], random.Random(seed), 0)
        expected, _ = normal_form(obj | {"apiVersion": kind.api_version, "kind": kind.kind})

        assert normal_form(decode_envelope(envelope(kind.api_version, kind.kind, data))) == (expected, [])


def test_delete_options_are_read_under_any_group():
    options = decode_envelope(envelope("example.com/v7", "DeleteOptions", record(1, 0)))

    assert options == {"apiVersion": "example.com/v7", "kind": "DeleteOptions", "gracePeriodSeconds": 0}


def test_the_default_kind_fills_an_empty_envelope():
    raw = envelope("", "", record(1, record(1, "m")))

    obj = decode_envelope(raw, GroupVersionKind("", "v1", "ConfigMap"))

    assert obj == {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}}


def test_packed_numbers_repeated_messages_and_unknown_fields_follow_protobuf():
    spec = record(2, record(14, record(4, varint(1) + varint(300))))
    data = record(1, record(1, "p")) + record(999, "later") + record(1, record(3, "n")) + spec

    pod = decode_envelope(envelope("v1", "Pod", data))

    assert pod["metadata"] == {"name": "p", "namespace": "n"}
    assert pod["spec"] == {"securityContext": {"supplementalGroups": [1, 300]}}


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b'{"kind": "Pod"}', "must start with"),
        (envelope("v1", "Widget", b""), "no protobuf form"),
        (envelope("v1", "Pod", record(1, record(1, "name")))[:-1], "ends in the middle"),
        (envelope("v1", "Pod", record(1, 5)), "wrong wire type"),
        (envelope("v1", "Pod", b"\x80" * 11), "does not end"),
        (envelope("v1", "Pod", b"\0\0"), "invalid field tag"),
        (envelope("v1", "Pod", record(1, record(8, record(1, 2**62)))), "outside the years"),
        (definition(record(9, float("nan"))), "not finite"),
        (definition(record(8, record(1, "{"))), "not valid JSON"),
        (definition(record(8, record(1, "[" * NESTING_LEVELS + "]" * NESTING_LEVELS))), "levels deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_is_refused_with_its_cause(raw, cause):
    with pytest.raises(WrongShape, match=cause):
        decode_envelope(raw)


def test_nesting_is_counted_as_in_json():
    schema = b""
    for _ in range(NESTING_LEVELS - 6):  # The root, spec, versions, a version, schema and openAPIV3Schema come first.
        schema = record(24, record(1, schema))

    assert orjson.dumps(decode_envelope(definition(schema))).count(b'"items"') == NESTING_LEVELS - 6
    with pytest.raises(WrongShape, match="levels deep"):
        decode_envelope(definition(record(24, record(1, schema))))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.sampled_from(list(MESSAGES)), st.integers(0, 99), st.integers(min_value=0), st.binary(max_size=4))
def test_a_damaged_body_is_read_or_refused(kind, seed, place, noise):
    raw = envelope(kind.api_version, kind.kind, invent(MESSAGES[kind], random.Random(seed), 3)[1])
    at = place % len(raw)

    with contextlib.suppress(WrongShape):
        obj, unknown = normal_form(decode_envelope(raw[:at] + noise + raw[at + len(noise) :]))
        assert (orjson.loads(orjson.dumps(obj)), unknown) == (obj, [])

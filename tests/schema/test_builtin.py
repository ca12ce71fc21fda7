import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.facts import table
from resources.machinery.meta import dig
from resources.machinery.names import GroupVersionKind, split_api_version
from resources.schema.base import WrongShape
from resources.schema.builtin import MOST_UNKNOWN_FIELDS, for_kind, for_name

POD = for_kind(GroupVersionKind("", "v1", "Pod"))
SECRET = for_kind(GroupVersionKind("", "v1", "Secret"))
SERVICE = for_kind(GroupVersionKind("", "v1", "Service"))
LEASE = for_kind(GroupVersionKind("coordination.k8s.io", "v1", "Lease"))
PROPS = for_name("io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps")


def with_container(**fields):
    return {"spec": {"containers": [{"name": "c", **fields}]}}


def test_every_kind_with_a_body_has_a_schema():
    for api_version, resources in table("resources").items():
        group, version = split_api_version(api_version)
        for resource in resources:
            if not resource["kind"].endswith("Options"):
                kind = GroupVersionKind(
                    resource.get("group", group), resource.get("version", version), resource["kind"]
                )
                assert for_kind(kind).normalize({})["metadata"] == {}


def test_delete_options_keep_a_zero_grace_period():
    options = for_kind(GroupVersionKind("meta.k8s.io", "v1", "DeleteOptions"))

    assert options.normalize({"gracePeriodSeconds": 0, "dryRun": []}) == {"gracePeriodSeconds": 0}


def test_unknown_fields_are_dropped_and_reported_in_the_order_given():
    body = {"colour": 1, **with_container(size=None), "metadata": {"Name": "x"}}

    pod, unknown = POD.decode(body)

    assert unknown == ["colour", "spec.containers[0].size", "metadata.Name"]
    assert pod == {"metadata": {}, "spec": {"containers": [{"name": "c", "resources": {}}]}, "status": {}}


def test_the_report_of_unknown_fields_is_bounded():
    pod, unknown = POD.decode({f"field{number}": 1 for number in range(1000)})

    assert len(unknown) == MOST_UNKNOWN_FIELDS
    assert list(pod) == ["metadata", "spec", "status"]


def test_empty_values_go_unless_the_field_is_a_pointer_or_always_written():
    spec = {"hostPID": False, "nodeName": "", "volumes": [], "hostUsers": False, "priority": 0, "affinity": {}}

    pod = POD.normalize({"metadata": {"labels": {}, "creationTimestamp": None}, "spec": spec})

    assert pod["metadata"] == {}
    assert pod["spec"] == {"containers": None, "hostUsers": False, "priority": 0, "affinity": {}}


def test_null_in_a_collection_is_the_zero_value():
    pod = POD.normalize({"metadata": {"labels": {"a": None}, "finalizers": [None]}, "spec": {"containers": [None]}})

    assert pod["metadata"] == {"labels": {"a": ""}, "finalizers": [""]}
    assert pod["spec"]["containers"] == [{"name": "", "resources": {}}]


def test_absent_times_and_ports_are_written_as_their_zero():
    assert SERVICE.normalize({"spec": {"ports": [{}]}})["spec"]["ports"] == [{"port": 0, "targetPort": 0}]
    assert POD.normalize({"status": {"conditions": [{}]}})["status"]["conditions"] == [
        {"type": "", "status": "", "lastProbeTime": None, "lastTransitionTime": None}
    ]


@pytest.mark.parametrize(
    ("schema", "path", "given_value", "expected"),
    [
        (POD, "spec.overhead.cpu", 0.5, "500m"),
        (POD, "spec.overhead.memory", "1024Mi", "1Gi"),
        (POD, "status.startTime", "2025-01-01T01:30:00.75+02:00", "2024-12-31T23:30:00Z"),
        (POD, "status.startTime", "0001-01-01T00:00:00Z", None),
        (LEASE, "spec.renewTime", "2025-01-01T00:00:00.000000+00:00", "2025-01-01T00:00:00.000000Z"),
        (SECRET, "data.key", "YW\r\nJj", "YWJj"),
        (PROPS, "maximum", 10.0, 10),
        (PROPS, "default", {"a": [None, ""]}, {"a": [None, ""]}),
        (PROPS, "default", False, False),
        (PROPS, "additionalProperties", False, False),
        (PROPS, "items", {"type": "string", "colour": 1}, {"type": "string"}),
        (PROPS, "dependencies.a", ["b"], ["b"]),
    ],
)
def test_values_take_their_canonical_form(schema, path, given_value, expected):
    keys, body = path.split("."), given_value
    for key in reversed(keys):
        body = {key: body}

    found = dig(schema.normalize(body), *keys)

    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("schema", "body", "message"),
    [
        (POD, {"spec": []}, "spec must be an object, not an array"),
        (POD, {"spec": {"containers": {}}}, "spec.containers must be an array, not an object"),
        (POD, {"metadata": {"labels": {"a": 1}}}, "metadata.labels.a must be a string, not an integer"),
        (POD, {"spec": {"priority": True}}, "spec.priority must be a 32-bit integer, not a boolean"),
        (POD, {"spec": {"priority": 1.0}}, "spec.priority must be a 32-bit integer, not a floating"),
        (POD, {"spec": {"priority": 2**31}}, "spec.priority must be an integer from"),
        (POD, {"spec": {"hostPID": 0}}, "spec.hostPID must be a boolean"),
        (POD, with_container(resources={"limits": {"cpu": "1x"}}), "spec.containers[0].resources.limits.cpu must"),
        (POD, {"status": {"startTime": "2025-02-30T00:00:00Z"}}, "status.startTime must be an RFC 3339 time"),
        (POD, {"status": {"startTime": "9999-12-31T23:00:00-02:00"}}, "status.startTime must be an RFC 3339 time"),
        (LEASE, {"spec": {"renewTime": "2025-01-01T00:00:00Z"}}, "spec.renewTime must be an RFC 3339 time"),
        (SERVICE, {"spec": {"ports": [{"targetPort": 1.5}]}}, "spec.ports[0].targetPort must be an integer or a"),
        (PROPS, {"additionalProperties": "yes"}, "additionalProperties must be a boolean or a schema"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused_by_its_path(schema, body, message):
    with pytest.raises(WrongShape) as raised:
        schema.decode(body)

    assert str(raised.value).startswith(message)


@pytest.mark.parametrize("value", ["hunter2", "hunter2é", ["hunter2"]])
def test_a_refusal_never_shows_a_secret_value(value):
    with pytest.raises(WrongShape, match=r"data\.password") as raised:
        SECRET.decode({"data": {"password": value}})

    assert "hunter2" not in str(raised.value)


def test_the_result_shares_nothing_with_the_body():
    body = {"default": {"a": []}, "required": ["a"]}

    props = PROPS.normalize(body)
    props["default"]["a"].append(1)
    props["required"].clear()

    assert body == {"default": {"a": []}, "required": ["a"]}


def test_the_tree_has_extensions_in_place_and_closes_cycles():
    containers = POD.tree["properties"]["spec"]["properties"]["containers"]

    assert containers["x-kubernetes-patch-merge-key"] == "name"
    assert containers["items"]["properties"]["ports"]["x-kubernetes-patch-merge-key"] == "containerPort"
    assert PROPS.tree["properties"]["not"]["properties"] is PROPS.tree["properties"]


KEYS = st.sampled_from(["metadata", "labels", "spec", "containers", "name", "overhead", "status", "startTime", "items"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e300, 1e300) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([POD, PROPS]), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_body_is_refused_or_reaches_a_form_that_no_longer_changes(schema, body):
    before = copy.deepcopy(body)
    try:
        once = schema.normalize(body)
    except WrongShape:
        return
    assert schema.decode(once) == (once, [])
    assert body == before

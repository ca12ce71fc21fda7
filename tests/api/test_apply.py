"""Properties of server-side apply, its gates, and what Kubernetes answers with a 500."""

import itertools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.waiting import eventually

APPLY = {"Content-Type": "application/apply-patch+yaml"}
TEXT = {"type": "string"}
PAIR = {"type": "object", "properties": {"name": TEXT, "p": TEXT, "q": TEXT}}
SPEC = {
    "text": TEXT,
    "pair": PAIR,
    "pairs": {"type": "object", "additionalProperties": PAIR},
    "whole": {"type": "array", "items": TEXT},
    "set": {"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"},
    "keyed": {
        "type": "array",
        "items": PAIR | {"required": ["name"]},
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
    },
}

values, names = st.sampled_from("12"), st.sampled_from("abc")
pairs = st.fixed_dictionaries({}, optional={"p": values, "q": values})
by_name = st.dictionaries(names, pairs)
specs = st.fixed_dictionaries(
    {},
    optional={
        "text": values,
        "pair": pairs,
        "pairs": by_name,
        "whole": st.lists(names, max_size=2),
        "set": st.lists(names, unique=True),
        "keyed": by_name.map(lambda items: [{"name": name, **pair} for name, pair in items.items()]),
    },
)
serial = itertools.count()


@pytest.fixture
def widgets(api, namespace):
    group = f"{namespace}.example.com"
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": SPEC}}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]
    spec = {"group": group, "scope": "Cluster", "names": {"plural": "widgets", "kind": "Widget"}, "versions": versions}
    definition = {"metadata": {"name": f"widgets.{group}"}, "spec": spec}
    api.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    eventually(lambda: api.get(f"/apis/{group}/v1/widgets").code == 200)
    return f"{group}/v1"


def leaves(value, path=()):
    """Each value that can be owned, by a path that names list items by their keys."""
    if isinstance(value, dict):
        return {leaf: found for key, member in value.items() for leaf, found in leaves(member, (*path, key)).items()}
    if path[-1] == "keyed":
        return leaves({item["name"]: item for item in value}, path)
    return {(*path, item): item for item in value} if path[-1] == "set" else {path: value}


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.sampled_from(["ann", "bob", "cy"]), specs), min_size=2, max_size=5))
def test_apply_is_idempotent_and_never_takes_what_another_manager_states(api, widgets, steps):
    name, stated = f"w{next(serial)}", {}
    for manager, spec in steps:
        config = {"apiVersion": widgets, "kind": "Widget", "metadata": {"name": name}, "spec": spec}
        path, wanted = f"/apis/{widgets}/widgets/{name}?fieldManager={manager}", leaves(spec)
        others = [theirs for who, theirs in stated.items() if who != manager]
        disputed = any(theirs.get(leaf, value) != value for theirs in others for leaf, value in wanted.items())

        reply = api.patch(path, config, APPLY)

        assert reply.code in ((409,) if disputed else (200, 201))
        if not disputed:
            stated[manager] = wanted
            assert leaves(reply.body.get("spec", {})) == {
                leaf: value for own in stated.values() for leaf, value in own.items()
            }
            assert api.patch(path, config, APPLY).body == reply.body


def test_a_conflict_names_the_manager_and_the_field(api, namespace):
    path = f"/api/v1/namespaces/{namespace}/configmaps/m?fieldManager="
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}}
    api.patch(f"{path}ann", config | {"data": {"colour": "red"}}, APPLY)

    reply = api.patch(f"{path}bob", config | {"data": {"colour": "blue"}}, APPLY)

    assert reply.body["message"] == 'Apply failed with 1 conflict: conflict with "ann": .data.colour'


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        pytest.param({"colour": "red"}, "spec.colour", id="unknown-field"),
        pytest.param({"hostname": 7}, "spec.hostname", id="wrong-type"),
        pytest.param({"containers": [{"name": "c"}, {"name": "c"}]}, "spec.containers", id="repeated-key"),
        pytest.param({"containers": [7]}, "spec.containers", id="item-of-the-wrong-type"),
    ],
)
def test_a_configuration_that_does_not_fit_the_schema_is_a_bad_request(api, namespace, spec, named):
    path = f"/api/v1/namespaces/{namespace}/pods/p"

    config = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}

    reply = api.patch(f"{path}?fieldManager=m&fieldValidation=Ignore", config, APPLY)

    assert reply.code == 400
    assert named in reply.body["message"]
    assert api.get(path).code == 404


def test_the_gates_switch_off_apply_ownership_and_field_validation(start_server):
    api = start_server("--feature-gates", "ServerSideApply=false,ServerSideFieldValidation=false").api
    maps, config = "/api/v1/namespaces/default/configmaps", {"apiVersion": "v1", "kind": "ConfigMap"}

    created = api.post(f"{maps}?fieldValidation=Strict", {"metadata": {"name": "m"}, "data": {"a": "b"}, "odd": 1})

    assert (created.code, created.headers["Warning"]) == (201, None)
    assert "managedFields" not in created.body["metadata"]
    assert api.patch(f"{maps}/m?fieldManager=m", config, APPLY).code == 415


def test_several_conflicts_are_listed_by_manager(api, namespace):
    def apply(manager, value):
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"x": value, "y": value}}
        path = f"/api/v1/namespaces/{namespace}/configmaps/m?fieldManager={manager}"
        return api.patch(path, body, {"Content-Type": "application/apply-patch+yaml"})

    apply("a", "1")

    assert apply("b", "2").body["message"] == 'Apply failed with 2 conflicts: conflicts with "a":\n- .data.x\n- .data.y'

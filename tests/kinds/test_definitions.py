"""Where definitions are refused although Kubernetes accepts them. The rest is in cases/definitions.yaml."""

import pytest

DRY_RUN = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All"


def definition(group="limits.example.com", **properties):
    schema = {"openAPIV3Schema": {"type": "object", "properties": properties}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"tools.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"plural": "tools", "kind": "Tool"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def nested_defaults(levels):
    schema = {"type": "string", "default": "x"}
    for _ in range(levels):
        schema = {"type": "array", "default": [{}] * 10, "items": {"type": "object", "properties": {"a": schema}}}
    return schema


def causes(response):
    assert response.code == 422
    return [(cause["reason"], cause["field"]) for cause in response.body["details"]["causes"]]


@pytest.mark.parametrize("group", ["apps", "networking.k8s.io", "apiextensions.k8s.io", "controlplane.internal"])
def test_a_definition_cannot_take_a_built_in_group(api, group):
    assert causes(api.post(DRY_RUN, definition(group))) == [("FieldValueInvalid", "spec.group")]


def test_defaults_may_nest_until_they_outgrow_any_object(api):
    assert api.post(DRY_RUN, definition(a=nested_defaults(4))).code == 201

    [(reason, path)] = causes(api.post(DRY_RUN, definition(a=nested_defaults(12))))

    assert reason == "FieldValueTooLong"
    assert path.endswith(".properties[a].default")


def test_a_huge_name_is_not_repeated_in_every_fault_below_it(api):
    untyped = {"type": "object", "properties": {f"p{number}": {} for number in range(20_000)}}

    found = causes(api.post(DRY_RUN, definition(**{"n" * 1_000_000: untyped})))

    assert {reason for reason, _ in found} == {"FieldValueRequired"}
    assert max(len(path) for _, path in found) < 5000

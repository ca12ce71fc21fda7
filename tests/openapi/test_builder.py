import copy

import pytest

from controlplane.openapi.builder import Options, build
from resources.machinery.gates import Gate
from tests.openapi import corners
from tests.openapi.corners import operations, schemas_of

EITHER = [{"type": "integer"}, {"type": "string"}]
INT_OR_STRING = {"x-kubernetes-int-or-string": True}
OPEN = {"x-kubernetes-preserve-unknown-fields": True}
POOLS = "/apis/corners.example.com/v1/namespaces/{namespace}/pools"


def kind_schema(definition, **options):
    name = f"com.example.corners.v1.{definition['spec']['names']['kind']}"
    return schemas_of(build(definition, "v1", Options(**options)))[name]


def with_field(field):
    definition = corners.definition("forks")
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {"type": "object", "properties": {"it": field}}
    return definition


def published(field, **options):
    return kind_schema(with_field(field), **options)["properties"]["it"]


@pytest.mark.parametrize("v2", [False, True])
def test_a_namespaced_kind_with_both_subresources_has_fourteen_routes(v2):
    document = build(corners.definition("pools"), "v1", Options(v2=v2))

    assert [each["operationId"].replace("CornersExampleComV1", " ") for each in operations(document)] == [
        *("list NamespacedPool", "create NamespacedPool", "delete CollectionNamespacedPool"),
        *("read NamespacedPool", "replace NamespacedPool", "delete NamespacedPool", "patch NamespacedPool"),
        *(f"{verb} NamespacedPool{part}" for part in ("Scale", "Status") for verb in ("read", "replace", "patch")),
        "list PoolForAllNamespaces",
    ]
    assert "io.k8s.api.autoscaling.v1.ScaleSpec" in schemas_of(document)


def test_a_cluster_scoped_kind_has_no_namespace_and_keeps_its_own_list_kind():
    document = build(corners.definition("anvils"), "v1", Options())
    anvils = "/apis/corners.example.com/v1/anvils"

    assert list(document["paths"]) == [anvils, anvils + "/{name}", anvils + "/{name}/status"]
    assert document["paths"][anvils]["post"]["description"] == "Create an Anvil."
    listed = schemas_of(document)["com.example.corners.v1.AnvilCollection"]["properties"]["items"]
    assert listed["items"] == {"$ref": "#/components/schemas/com.example.corners.v1.Anvil"}


def test_an_operation_id_is_an_identifier_whatever_the_names():
    definition = corners.definition("anvils")
    definition["spec"]["group"], definition["spec"]["names"]["kind"] = "3sc-4le.9a.net", "ex-tra"
    definition["spec"]["versions"][0]["name"] = "v1-a2"

    assert operations(build(definition, "v1-a2", Options()))[0]["operationId"] == "listSc4le9aNetV1A2ExTra"


@pytest.mark.parametrize(
    ("gates_off", "applies", "validates"),
    [((), True, True), ([Gate.SERVER_SIDE_APPLY], False, True), ([Gate.SERVER_SIDE_FIELD_VALIDATION], True, False)],
)
def test_gates_remove_the_apply_type_and_field_validation(gates_off, applies, validates):
    document = build(corners.definition("pools"), "v1", Options(gates_off=frozenset(gates_off)))
    patch = document["paths"][POOLS + "/{name}"]["patch"]

    assert ("application/apply-patch+yaml" in patch["requestBody"]["content"]) == applies
    assert ("fieldValidation" in [parameter["name"] for parameter in patch["parameters"]]) == validates


@pytest.mark.parametrize(
    ("field", "in_v3"),
    [
        (INT_OR_STRING, INT_OR_STRING | {"anyOf": EITHER}),
        (INT_OR_STRING | {"allOf": [{"anyOf": EITHER}]}, INT_OR_STRING | {"allOf": [{"anyOf": EITHER}]}),
        (
            INT_OR_STRING | {"anyOf": [{"pattern": "a"}]},
            INT_OR_STRING | {"anyOf": [{"pattern": "a"}], "allOf": [{"anyOf": EITHER}]},
        ),
        ({"type": "string", "example": "a", "nullable": False, "enum": []}, {"type": "string"}),
        ({"type": "integer", "minimum": 0, "default": 0}, {"type": "integer", "minimum": 0, "default": 0}),
    ],
)
def test_v3_unfolds_int_or_string_and_drops_what_says_nothing(field, in_v3):
    assert published(field) == in_v3


NULLABLE = {"type": "string", "nullable": True}


@pytest.mark.parametrize(
    ("field", "in_v2"),
    [
        (INT_OR_STRING, INT_OR_STRING),
        (NULLABLE | {"maxLength": 5, "default": "a"}, {"maxLength": 5}),
        ({"type": "string", "not": {"enum": ["a"]}, "allOf": [{"minLength": 1}]}, {"type": "string"}),
        (OPEN | {"type": "object", "properties": {"a": {"type": "string"}}}, OPEN),
        (OPEN | {"type": "array", "items": {"type": "string"}}, OPEN),
        (
            {"type": "object", "required": ["a", "b"], "properties": {"a": NULLABLE, "b": {"type": "string"}}},
            {"type": "object", "required": ["b"], "properties": {"a": {}, "b": {"type": "string"}}},
        ),
        (
            {"type": "object", "required": ["a"], "additionalProperties": NULLABLE},
            {"type": "object", "additionalProperties": {}},
        ),
    ],
)
def test_v2_is_lowered_unless_that_is_skipped(field, in_v2):
    assert published(field, v2=True) == in_v2
    assert published(field, v2=True, skip_lowering=True) == published(field)


def test_an_embedded_resource_gets_the_envelope_unless_kubectl_would_then_refuse_its_other_fields():
    field = OPEN | {"type": "object", "x-kubernetes-embedded-resource": True}

    assert published(field)["required"] == ["kind", "apiVersion"]
    assert published(field)["properties"]["metadata"]["allOf"][0]["$ref"].endswith(".ObjectMeta")
    assert published(field, v2=True) == OPEN | {"x-kubernetes-embedded-resource": True}


def test_a_definition_that_preserves_unknown_fields_is_a_bare_object_in_v2_alone():
    whole = corners.definition("forks")
    whole["spec"]["preserveUnknownFields"] = True

    for definition in (corners.definition("sacks"), whole):
        assert "properties" not in kind_schema(definition, v2=True)
        assert "spec" in kind_schema(definition)["properties"]


def test_validation_and_nullable_can_each_be_stripped():
    field = NULLABLE | {"format": "date", "anyOf": [{"minLength": 1}]}

    assert published(field, strip_value_validation=True) == NULLABLE
    assert published(field, strip_nullable=True) == {"type": "string", "format": "date", "anyOf": [{"minLength": 1}]}


def test_a_missing_or_non_structural_schema_is_a_bare_object_unless_allowed():
    missing, untyped = corners.definition("forks"), with_field({"description": "No type."})
    del missing["spec"]["versions"][0]["schema"]
    bare = {"type", "x-kubernetes-group-version-kind"}

    assert kind_schema(missing).keys() == kind_schema(untyped).keys() == bare
    assert kind_schema(untyped, allow_non_structural=True)["properties"]["it"] == {"description": "No type."}


@pytest.mark.parametrize("field", [{"type": "text"}, {"type": "array", "items": [{"type": "string"}]}])
def test_a_schema_that_no_client_can_read_is_never_published(field):
    assert "properties" not in kind_schema(with_field(field), allow_non_structural=True)


def test_a_definition_cannot_replace_a_built_in_type():
    definition = corners.definition("forks")
    definition["spec"]["group"] = "meta.apis.pkg.apimachinery.k8s.io"
    definition["spec"]["names"]["kind"] = "ObjectMeta"

    schemas = schemas_of(build(definition, "v1", Options()))

    assert "uid" in schemas["io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"]["properties"]
    assert "spec" in schemas["io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta_v2"]["properties"]


@pytest.mark.parametrize("plural", corners.ACCEPTED)
def test_building_leaves_the_definition_as_it_was(plural):
    definition = corners.definition(plural)
    before = copy.deepcopy(definition)

    build(definition, "v1", Options(v2=True, strip_nullable=True))

    assert definition == before

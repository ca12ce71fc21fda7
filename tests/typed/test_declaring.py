"""From a class to its definition, and the mistakes that fail at import."""

import enum
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field, SecretStr, create_model

from controlplane.extensions import Column, Immutable, Model, Reference, Resource, Status
from controlplane.extensions.typed.kind import TypedKind
from tests.typed import kinds


class Colour(enum.StrEnum):
    RED = "red"


class Inner(Model):
    """A part."""

    max_size: int = 3


class Tree(Model):
    children: list["Tree"] = []


def kind_with(annotation, default=...):
    spec_class = create_model("Spec", __base__=Model, some_field=(annotation, default))

    class Thing(Resource, group="declared.dev", version="v1"):
        spec: spec_class

    return Thing


INNER = {"type": "object", "description": "A part.", "properties": {"maxSize": {"type": "integer", "default": 3}}}
ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
EXPRESSED = [
    (int, Field(1, gt=0, le=5, title="T", description="D"), {"type": "integer", "default": 1, "minimum": 0,
        "exclusiveMinimum": True, "maximum": 5, "title": "T", "description": "D"}),
    (str | None, None, {"type": "string"}),
    (int | None, 5, {"type": "integer", "default": 5, "nullable": True}),
    (int | str, ..., {"x-kubernetes-int-or-string": True}),
    (Literal["a"], "a", {"type": "string", "enum": ["a"], "default": "a"}),
    (Colour, Colour.RED, {"type": "string", "enum": ["red"], "default": "red"}),
    (datetime, ..., {"type": "string", "format": "date-time"}),
    (set[str], Field(default_factory=set), {"type": "array", "items": {"type": "string"}, "default": [],
        "x-kubernetes-list-type": "set"}),
    (dict[str, int], ..., {"type": "object", "additionalProperties": {"type": "integer"}}),
    (dict[str, Any], ..., {"type": "object", **ANYTHING}),
    (Any, ..., ANYTHING),
    (Inner, Inner(), INNER | {"default": {"maxSize": 3}}),
    (Inner, Field(default_factory=Inner), INNER | {"default": {}}),
    (list[Inner] | None, None, {"type": "array", "items": INNER}),
]  # fmt: skip


@pytest.mark.parametrize(("annotation", "default", "expected"), EXPRESSED)
def test_a_field_becomes_a_schema_that_the_server_accepts(api, annotation, default, expected):
    definition = TypedKind(kind_with(annotation, default).declaration).definition

    accepted = api.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", definition)

    schema = accepted["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert schema["properties"]["spec"]["properties"] == {"someField": expected}


@pytest.mark.parametrize(
    ("annotation", "why"),
    [
        (Inner | str, "several types"),
        (Decimal, "as a Decimal may"),
        (Tree, "contains itself"),
        (tuple[int, str], "tuple"),
        (bytes, "JSON cannot hold"),
        (SecretStr, "keep it in a Secret"),
        (Literal["a", 1], "choices of several types"),
        (list[Annotated[int, Immutable]], "Immutable inside a list"),
        (Annotated[list[str], Reference(kinds.Store)], "cannot be a Reference"),
        (list[Annotated[int, Column("C")]], "Column inside a list"),
    ],
)
def test_a_type_that_cannot_be_expressed_names_its_field(annotation, why):
    with pytest.raises(TypeError, match=rf"^in Thing, the field spec\.someField\S* .*{why}.*$"):
        kind_with(annotation)


HEAD = 'class Thing(Resource, group="a.dev", version="v1"): pass\n'


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('class Thing(Resource, version="v1"): pass', "Thing needs a group"),
        ('class Thing(Resource, group="a.dev", version="V1"): pass', "Thing needs a version"),
        (HEAD.replace("pass", "status: Model"), "Thing needs a subclass of Status"),
        ("class S(Status): host: str\n" + HEAD.replace("pass", "status: S"), "Thing needs a default for status.host"),
        (HEAD.replace("pass", 'spec: "Later"'), "Thing uses Later before it is defined"),
        (HEAD + 'class Old(Resource, hub=Thing, version="v0"): pass', "Old needs a method to_hub"),
        (HEAD + "@Thing.reconciler\ndef f(thing): pass", "Thing needs f to take two arguments"),
        (HEAD + "@Thing.finalizer\nasync def f(a, b): pass", "Thing needs f to be a plain function"),
        (HEAD + "@Thing.reconciler(concurrency=0)\ndef f(a, b): pass", "Thing needs a concurrency of 1 or more for f"),
        (HEAD + "@Thing.reconciler\n@Thing.reconciler()\ndef f(a, b): pass", "Thing already has a reconciler"),
        (HEAD + 'Thing.schedule("0 25 * * *")', "Thing cannot have the schedule '0 25 \\* \\* \\*': bad hour"),
        (HEAD + 'Thing.schedule("0 3 * * *", timezone="Mars")', "no time zone 'Mars'"),
        (HEAD + "@Thing.schedule\ndef f(a, b): pass", "Thing needs a cron line"),
        (
            HEAD + "@Thing.action\ndef f(a, b, c): pass",
            "the action f of Thing needs a name and a type for its argument c",
        ),
        (HEAD + "@Thing.action\ndef f(a, b, c: Exception): pass", "the action f of Thing cannot have c"),
        (HEAD + "@Thing.action\ndef status(a, b): pass", "other than status and scale"),
    ],
)
def test_a_mistake_fails_at_import_in_one_line(code, message):
    with pytest.raises(TypeError, match=message) as raised:
        exec(code, {"__name__": __name__, "Resource": Resource, "Model": Model, "Status": Status})

    assert "\n" not in str(raised.value)


def test_an_object_goes_to_json_and_back():
    made = kinds.Store(name="a", labels={"b": "c"}, spec=kinds.StoreSpec(storage_gb=5, seed="s"))
    obj = made.to_dict()

    assert obj["metadata"] == {"name": "a", "labels": {"b": "c"}}
    assert (obj["apiVersion"], obj["kind"], obj["spec"]["storageGb"]) == ("typed.dev/v1", "Store", 5)
    assert "region" not in obj["spec"]
    assert kinds.Store.from_dict(obj | {"spec": obj["spec"] | {"fromALaterRelease": 1}}).to_dict() == obj
    assert kinds.Store(spec=made.spec).metadata.labels == {}

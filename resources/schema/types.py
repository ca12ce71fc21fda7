"""Look-ups in the facts: the name of a kind's type, its fields on the wire, and its schema without references."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from resources.facts import table
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind
from resources.schema.structural import MAP_TYPE

# Kinds that are no longer served but still accepted as bodies, each with the kind of the same shape it is read as.
SUCCESSORS = {GroupVersionKind("policy", "v1beta1", "Eviction"): GroupVersionKind("policy", "v1", "Eviction")}
META = "io.k8s.apimachinery.pkg.apis.meta.v1."
EXTENSIONS = "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1."
QUANTITY = "io.k8s.apimachinery.pkg.api.resource.Quantity"
INT_OR_STRING = "io.k8s.apimachinery.pkg.util.intstr.IntOrString"
RAW_JSON = ("io.k8s.apimachinery.pkg.runtime.RawExtension", f"{META}FieldsV1", f"{EXTENSIONS}JSON")
SCALARS = frozenset({"str", "bytes", "int", "bool", "double"})


class WireField(NamedTuple):
    name: str  # empty if the field is inlined
    type: str  # one of SCALARS, or the name of a type
    flags: str

    @property
    def omitted_when_empty(self) -> bool:
        """Whether `0`, `""`, `false` and empty collections are left out. A pointer or a struct is never empty."""
        can_be_empty = self.type in SCALARS or "r" in self.flags or "m" in self.flags
        return can_be_empty and "o" in self.flags and "p" not in self.flags


def type_name(kind: GroupVersionKind) -> str | None:
    """The name under which the facts describe a kind."""
    kind = SUCCESSORS.get(kind, kind)
    return f"{META}DeleteOptions" if kind.kind == "DeleteOptions" else _names_by_kind().get(kind)


@cache
def _names_by_kind() -> dict[GroupVersionKind, str]:
    return {
        GroupVersionKind(**kind): name
        for name, schema in table("schemas").items()
        for kind in schema.get("x-kubernetes-group-version-kind", ())
    }


@cache
def wire_fields(name: str) -> dict[int, WireField]:
    """The fields of a type by protobuf number, in the order in which Kubernetes writes them as JSON."""
    message = table("protobuf")[name.replace("io.k8s.", "k8s.io.", 1).replace("-", "_")]
    return {
        int(number): WireField(field, of.replace("k8s.io.", "io.k8s.", 1).replace("_", "-"), flags)
        for number, (field, of, flags) in message.items()
    }


def json_fields(name: str) -> Iterator[WireField]:
    """The fields of a type, with each inlined one replaced by those that it holds."""
    for field in wire_fields(name).values():
        if field.name:
            yield field
        else:
            yield from json_fields(field.type)


def referenced(schema: Object) -> str | None:
    """The name of the type that a schema stands for, if it is a reference."""
    reference: str | None = schema.get("allOf", [schema])[0].get("$ref")
    return reference and reference.rpartition("/")[2]


def resolved(name: str) -> Object:
    """The schema of a type with each reference replaced by its target. A recursive type gives a cyclic result."""
    named: dict[str, Object] = {}

    def of_type(target: str) -> Object:
        if target not in named:
            schema = table("schemas")[target]
            # Registered before it is filled, so that a type can refer to itself.
            named[target] = schema | ({"properties": {}} if "properties" in schema else {})
            if target in RAW_JSON:  # it is owned as one value
                named[target][MAP_TYPE] = "atomic"
            for field, child in schema.get("properties", {}).items():
                named[target]["properties"][field] = of_field(child)
        return named[target]

    def of_field(schema: Object) -> Object:
        if target := referenced(schema):
            return of_type(target) | {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        return schema | {key: of_field(schema[key]) for key in ("items", "additionalProperties") if key in schema}

    return of_type(name)

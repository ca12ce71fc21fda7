"""Definitions like those that operators install: other projects' own, read from a folder, or stand-ins for them."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.workloads import Object, definition
from resources.facts import table
from resources.machinery.documents import read_yaml

FILTERS = ("RequestHeaderModifier", "ResponseHeaderModifier", "RequestMirror", "RequestRedirect", "URLRewrite", "CORS")
# Most of the bytes of a generated definition are descriptions.
DESCRIPTION = "What this field means, which values it takes, and what happens when it is left out. " * 3


class Definitions(NamedTuple):
    routes: list[Object]  # One is the kind HTTPRoute, in the version v1.
    large: list[Object]

    @classmethod
    def read(cls, folder: Path) -> "Definitions":
        projects = (sorted((folder / name / "crds").iterdir()) for name in ("gateway-api", "prometheus-operator"))
        return cls(*([read_yaml(file.read_bytes()).value for file in files] for files in projects))

    @classmethod
    def stand_ins(cls) -> "Definitions":
        specs = [_inlined({"$ref": f"io.k8s.api.core.v1.{name}"}) for name in ("PodSpec", "Container")] * 4
        large = [definition(f"Large{number}", spec) for number, spec in enumerate(specs)]
        return cls([definition("HTTPRoute", _route_spec())], large)

    @property
    def route_group(self) -> str:
        return self.routes[0]["spec"]["group"]


def _inlined(schema: Object) -> Object:
    """A built-in schema in the form that a definition takes, with no references."""
    if reference := schema.get("allOf", [schema])[0].get("$ref"):
        return _inlined(table("schemas")[reference.rpartition("/")[2]])
    if "oneOf" in schema:
        return {"x-kubernetes-int-or-string": True}
    inlined = {key: schema[key] for key in ("type", "format", "enum", "required") if key in schema}
    inlined |= {key: _inlined(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if fields := schema.get("properties"):
        inlined["properties"] = {name: _inlined(each) | {"description": DESCRIPTION} for name, each in fields.items()}
    return inlined


def _route_spec() -> Object:
    def ruled(schema: Object, rules: tuple[str, ...]) -> Object:
        return schema | {"x-kubernetes-validations": [{"rule": rule} for rule in rules]} if rules else schema

    def record(*rules: str, **fields: Object) -> Object:
        return ruled({"type": "object", "properties": fields}, rules)

    def some(item: Object, *rules: str) -> Object:
        return ruled({"type": "array", "maxItems": 8, "items": item}, rules)

    text, distinct = {"type": "string", "maxLength": 253}, "self.all(a, self.exists_one(b, a.name == b.name))"
    headers = some(record(name=text, value=text), distinct)
    banned = (f"!self.value.contains('{part}')" for part in ("//", "/./", "/../", "%2f", "%2F", "#"))
    path = record("self.value.startsWith('/')", "self.value.matches('^[-/a-z0-9]+$')", *banned, type=text, value=text)
    settings = {kind: kind[0].lower() + kind[1:] for kind in FILTERS}
    one_filter = record(
        *(f"self.type == '{kind}' || !has(self.{field})" for kind, field in settings.items()),
        *(f"self.type != '{kind}' || has(self.{field})" for kind, field in settings.items()),
        type=text,
        **{field: record(add=headers) for field in settings.values()},
    )
    rule = record(
        "has(self.backendRefs) || has(self.filters)",
        matches=some(record(path=path, headers=headers)),
        filters=some(one_filter, *(f"self.filter(f, f.type == '{kind}').size() <= 1" for kind in FILTERS)),
        backendRefs=some(record("self.port > 0", name=text, port={"type": "integer"}), distinct),
    )
    return record(parentRefs=some(record(name=text), distinct), hostnames=some(text), rules=some(rule))

"""What a schema tells a person: the order of its fields, their titles, their limits, and which cannot be changed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import orjson

from controlplane.extensions.kind import FIELDS_ANNOTATION
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS
from resources.registry.resource import Resource

# Marks on the schemas that this module returns. No definition has them.
REFERENCE, ORDERED, SECRET = "x-controlplane-reference", "x-controlplane-ordered", "x-controlplane-secret"
TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z0-9]+|[A-Z]")
_ACRONYMS = {"api", "ca", "cpu", "dns", "gb", "http", "https", "id", "ip", "mb", "sql", "tls", "ttl", "uid", "url"}
_LIMITS = {
    "multipleOf": "A multiple of {}",
    "minLength": "Length at least {}",
    "maxLength": "Length at most {}",
    "minItems": "Choose or add at least {}",
    "maxItems": "Choose or add at most {}",
    "pattern": "Must match {}",
}
_FORMATS = {"date": "Such as 2030-01-31", "date-time": "Such as 2030-01-31T09:00:00Z", "byte": "In base64"}
_KEYS_AND_VALUES = {"type": "object", "title": "Keys and values", "description": "Type each value as plain text."}
_SECRET = {
    ORDERED: True,
    "properties": {
        "data": _KEYS_AND_VALUES | {"additionalProperties": {"type": "string", SECRET: "base64"}},
        "stringData": _KEYS_AND_VALUES | {"additionalProperties": {"type": "string", SECRET: "text"}},
        "type": {
            "type": "string",
            "default": "Opaque",
            "description": "Opaque takes any keys. Other types, such as kubernetes.io/tls, need certain ones.",
            "x-kubernetes-validations": [{"rule": "self == oldSelf"}],
        },
        "immutable": {"type": "boolean", "description": "If yes, the keys and values can never be changed again."},
    },
}


def schema_of(resource: Resource) -> Object:
    """With its descriptions, and a typed kind's fields in the order of its class. Empty for a built-in kind."""
    if not resource.definition:
        return {}
    definition, version = resource.definition.load(), resource.name.version
    served = next((each for each in definition["spec"]["versions"] if each["name"] == version), None)
    schema = meta.dig(served, "schema", "openAPIV3Schema") or {}
    try:
        fields = meta.dig(orjson.loads(meta.annotations(definition).get(FIELDS_ANNOTATION, "")), version)
    except orjson.JSONDecodeError:
        return schema
    order, references = meta.dig(fields, "order"), meta.dig(fields, "references")
    return marked(schema, order if isinstance(order, list) else (), references if isinstance(references, dict) else {})


def marked(schema: Object, order: Sequence[Any], references: Mapping[str, Any]) -> Object:
    """Both name fields by paths such as `spec.users[].name`."""
    places = {str(path): place for place, path in enumerate(order)}

    def mark(node: Object, path: str) -> Object:
        node = node | ({REFERENCE: str(references[path])} if path in references else {})
        for key, step in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(node.get(key), dict):
                node[key] = mark(node[key], path + step)
        if properties := node.get("properties"):
            paths = {name: f"{path}.{name}".lstrip(".") for name in properties}
            names = sorted(properties, key=lambda name: places.get(paths[name], len(places)))
            node |= {"properties": {name: mark(properties[name], paths[name]) for name in names}, ORDERED: bool(places)}
        return node

    return mark(schema, "")


def has_form(resource: Resource) -> bool:
    return bool(resource.definition) or resource.name == SECRETS


def of_secret(draft: Object) -> Object:
    """A draft may hold its values in two places, and the form shows a second list only if it uses both."""
    used = [name for name in ("data", "stringData") if draft.get(name)] or ["data"]
    schema: Object = meta.clone(_SECRET)
    for name in {"data", "stringData"}.difference(used):
        del schema["properties"][name]
    if len(used) > 1:
        schema["properties"]["stringData"]["title"] = "Keys and values to set"
    return schema


def title(name: str, schema: Object) -> str:
    """`caBundleUrl` becomes "CA bundle URL", unless the schema has a title."""
    if schema.get("title") or not (name.isascii() and name.isalnum()):
        return str(schema.get("title") or name)
    words = (word if word[:2].isupper() and len(word) > 1 else word.lower() for word in _WORD.findall(name))
    text = " ".join(word.upper() if word in _ACRONYMS else word for word in words)
    return text[:1].upper() + text[1:]


def limits(schema: Object) -> Iterator[str]:
    for bound, inclusive, exclusive in (("Minimum", "At least", "More than"), ("Maximum", "At most", "Less than")):
        if (value := schema.get(bound.lower())) is not None:
            number = str(value).removesuffix(".0")
            yield f"{exclusive if schema.get(f'exclusive{bound}') else inclusive} {number}"
    yield from (text.format(schema[name]) for name, text in _LIMITS.items() if name in schema)
    if schema.get("type") == "string" and (name := schema.get("format")):
        yield _FORMATS.get(name, f"Format: {name}")


def is_immutable(name: str, schema: Object, parent: Object) -> bool:
    return _equates(schema, "self", "oldSelf") or _equates(parent, f"self.{name}", f"oldSelf.{name}")


def must_stay_unset(name: str, parent: Object) -> bool:
    """A rule on the field itself runs only while both the old and the new object have the field."""
    return _equates(parent, f"has(self.{name})", f"has(oldSelf.{name})")


def _equates(schema: Object, new: str, old: str) -> bool:
    rules = ("".join(each.get("rule", "").split()) for each in schema.get("x-kubernetes-validations", ()))
    return any(rule in (f"{new}=={old}", f"{old}=={new}") for rule in rules)

"""Reading a structural schema."""

from typing import Any

from resources.machinery.meta import Object
from resources.schema.builtin import for_name
from resources.schema.structural import EMBEDDED
from resources.schema.types import META

TYPE_FIELDS = ("apiVersion", "kind")
OBJECT_META = for_name(f"{META}ObjectMeta")
_PROSE = frozenset({"description", "title", "example", "externalDocs"})


def properties(schema: Object) -> dict[str, Object]:
    return schema.get("properties") or {}


def member_schema(schema: Object, keyword: str) -> Object | None:
    """The schema under `items`, `additionalProperties` or `not`, where the keyword holds one."""
    member = schema.get(keyword)
    return member if isinstance(member, dict) else None


def field_schema(schema: Object, name: str) -> Object | None:
    declared = properties(schema).get(name)
    return member_schema(schema, "additionalProperties") if declared is None else declared


def without_prose(schema: Any) -> Any:
    """A copy without descriptions, which make up most of a real schema."""
    if isinstance(schema, list):
        return [without_prose(branch) for branch in schema]
    if not isinstance(schema, dict):
        return schema
    bare = {keyword: value for keyword, value in schema.items() if keyword not in _PROSE}
    for keyword in bare.keys() & {"items", "additionalProperties", "not", "allOf", "anyOf", "oneOf"}:
        bare[keyword] = without_prose(bare[keyword])
    if "properties" in bare:
        bare["properties"] = {name: without_prose(child) for name, child in properties(schema).items()}
    return bare


def with_resource_fields(schema: Object, *, resource: bool) -> Object:
    """A copy in which each resource declares the three fields that it has without saying so."""
    full = dict(schema)
    for keyword in ("items", "additionalProperties"):
        if member := member_schema(schema, keyword):
            full[keyword] = with_resource_fields(member, resource=False)
    fields = {name: with_resource_fields(child, resource=False) for name, child in properties(schema).items()}
    if resource or schema.get(EMBEDDED):
        fields |= {name: {"type": "string"} for name in TYPE_FIELDS} | {"metadata": OBJECT_META.tree}
    return full | {"properties": fields} if fields else full

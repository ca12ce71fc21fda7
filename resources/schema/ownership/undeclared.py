"""The fields of a custom object that make an apply fail. Its other unknown fields are pruned in silence."""

from collections.abc import Iterator
from typing import Any

from resources.machinery.meta import Object
from resources.schema.builtin import LONGEST_PATH
from resources.schema.custom.structure import OBJECT_META, field_schema, member_schema, properties
from resources.schema.structural import PRESERVE


def undeclared_fields(schema: Object, value: Any, path: str = "", *, preserved: bool = False) -> Iterator[str]:
    """Their paths. An object takes any key if it declares none, or lies anywhere below one that preserves them."""
    preserved = (preserved or bool(schema.get(PRESERVE))) and schema is not OBJECT_META.tree
    if type(value) is list and (items := member_schema(schema, "items")):
        for position, item in enumerate(value):
            yield from undeclared_fields(items, item, f"{path}[{position}]", preserved=preserved)
    elif type(value) is dict:
        takes_any = preserved or not properties(schema) or schema.get("additionalProperties")
        for name, member in value.items():
            here = (f"{path}.{name}" if path else name)[:LONGEST_PATH]
            if (own := field_schema(schema, name)) is not None:
                yield from undeclared_fields(own, member, here, preserved=preserved)
            elif not takes_any:
                yield here

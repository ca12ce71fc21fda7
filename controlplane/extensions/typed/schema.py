"""From a pydantic model to the structural schema of a definition, and to its printer columns."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from controlplane.extensions.typed.models import COLUMN_MARK, IMMUTABLE_MARK, REFERENCE_MARK
from resources.machinery.meta import Object
from resources.schema.cel.shapes import spellings

_KEPT = (
    *("title", "description", "default", "enum", "pattern", "minimum", "maximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
# Those that mean the same to pydantic and to Kubernetes. The rest are left to pydantic to check.
_FORMATS = {"date", "date-time", "email", "ipv4", "ipv6", "uri", "uuid"}
_SCALARS = {"string", "integer", "number", "boolean"}
_ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}


class Inexpressible(TypeError):
    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"the field {path} {why}")


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def get_default_value(self, schema: Any) -> Any:
        """Any other factory may give another value each time. The server calls it for each object."""
        factory = schema.get("default_factory")
        if factory in (list, set, dict):
            return factory()
        if isinstance(factory, type) and issubclass(factory, BaseModel):
            return {}
        return super().get_default_value(schema)

    def encode_default(self, dft: Any) -> Any:
        return sorted(super().encode_default(dft)) if isinstance(dft, set | frozenset) else super().encode_default(dft)

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Object:
        return {"inexpressible": True}


class Structure:
    """Raises Inexpressible."""

    def __init__(self, model: type[BaseModel], leaving_out: tuple[str, ...] = ()) -> None:
        generated = model.model_json_schema(schema_generator=_Generator)
        self._definitions = generated.pop("$defs", {})
        for name in leaving_out:
            generated.get("properties", {}).pop(name, None)
        self.columns: list[Object] = []
        self.order: list[str] = []  # the paths of the fields, as the classes declare them
        self.references: dict[str, str] = {}  # by a field's path, the resource whose objects it names
        self.schema = self._convert(_without(generated, "title"), "", ())

    def _convert(self, node: Object, path: str, within: tuple[str, ...]) -> Object:
        if reference := node.get("$ref"):
            if reference in within:
                raise Inexpressible(path, "contains itself, which a definition cannot express")
            # A class's title is its name, which is no title for the field that holds it.
            merged = _without(self._definitions[reference.rpartition("/")[2]], "title") | _without(node, "$ref")
            return self._convert(merged, path, (*within, reference))
        if choices := node.get("anyOf") or node.get("oneOf"):
            return self._union(choices, _without(node, "anyOf", "oneOf", "discriminator"), path, within)
        result: Object = {key: value for key, value in node.items() if key in _KEPT or key.startswith("x-kubernetes-")}
        if result.get("default", "") is None:
            del result["default"]
        if "const" in node:
            result["enum"] = [node["const"]]
        for bound in ("Minimum", "Maximum"):
            if f"exclusive{bound}" in node:
                result |= {bound.lower(): node[f"exclusive{bound}"], f"exclusive{bound}": True}
        if node.get("format") in _FORMATS:
            result["format"] = node["format"]
        result = self._of_type(node, path, within) | result
        if column := node.get(COLUMN_MARK):
            self.columns.append(_column(column, result, path))
        if resource := node.get(REFERENCE_MARK):
            if result.get("type") != "string":
                raise Inexpressible(path, "cannot be a Reference, which marks a str; in a list, mark the items")
            self.references[path] = resource
        if node.get(IMMUTABLE_MARK):
            if "[]" in path:
                raise Inexpressible(path, "cannot be Immutable inside a list; mark the list instead")
            rule = {"rule": "self == oldSelf", "message": "field is immutable"}
            result["x-kubernetes-validations"] = [*result.get("x-kubernetes-validations", []), rule]
        return result

    def _union(self, choices: list[Object], rest: Object, path: str, within: tuple[str, ...]) -> Object:
        others = [each for each in choices if each.get("type") != "null"]
        if len(others) < len(choices) and rest.get("default", "") is not None:
            nullable: Object = self._union(others, rest, path, within) | {"nullable": True}
            return nullable | ({"enum": [*nullable["enum"], None]} if "enum" in nullable else {})
        types = {each.get("type") for each in others}
        if len(others) == 1:
            return self._convert(others[0] | rest, path, within)
        if types == {"integer", "string"}:
            return self._convert(rest | {"x-kubernetes-int-or-string": True}, path, within)
        if types == {"integer", "number"}:
            return self._convert(rest | {"type": "number"}, path, within)
        if len(types) == 1 and types < _SCALARS:  # pydantic checks which of them a value is.
            return self._convert(rest | {"type": types.pop()}, path, within)
        if types == {"number", "string"}:
            raise Inexpressible(path, "may be a number or a string, as a Decimal may; choose str or float")
        raise Inexpressible(path, "is one of several types, and a definition can express only `int | str` and `| None`")

    def _of_type(self, node: Object, path: str, within: tuple[str, ...]) -> Object:
        kind = node.get("type")
        if node.get("inexpressible") or node.get("format") == "binary" or kind == "null":
            raise Inexpressible(path, "has a type that JSON cannot hold")
        if node.get("writeOnly"):
            raise Inexpressible(path, "is secret, and whoever may read the object would see it; keep it in a Secret")
        if kind is None and "enum" in node:
            raise Inexpressible(path, "has choices of several types; make them all strings or all numbers")
        if kind == "array":
            return self._array(node, path, within)
        if kind == "object":
            return self._object(node, path, within)
        if kind is None:
            return {} if node.get("x-kubernetes-int-or-string") else dict(_ANYTHING)
        return {"type": kind}

    def _array(self, node: Object, path: str, within: tuple[str, ...]) -> Object:
        if "prefixItems" in node:
            raise Inexpressible(path, "is a tuple with a type for each place; use a Model or a list")
        items = self._convert(node.get("items", {}), f"{path}[]", within)
        is_set = node.get("uniqueItems") and items.get("type") in _SCALARS
        return {"type": "array", "items": items} | ({"x-kubernetes-list-type": "set"} if is_set else {})

    def _object(self, node: Object, path: str, within: tuple[str, ...]) -> Object:
        values = node.get("additionalProperties", next(iter(node.get("patternProperties", {}).values()), None))
        if "properties" not in node:
            if not values or values is True:
                return {"type": "object", **_ANYTHING}
            return {"type": "object", "additionalProperties": self._convert(values, f"{path}.*", within)}
        if values:
            raise Inexpressible(path or "list", "allows extra fields; put them in a field of the type dict")
        fields, required = node["properties"], node.get("required", [])
        paths = {name: f"{path}.{name}".lstrip(".") for name in fields}
        self.order += paths.values()
        converted = {name: self._convert(each, paths[name], within) for name, each in fields.items()}
        rules = list(_presence_rules(converted, required, fields))
        parts = {"properties": converted, "required": required, "x-kubernetes-validations": rules}
        return {"type": "object"} | {key: value for key, value in parts.items() if value}


def _presence_rules(converted: Object, required: list[str], fields: Object) -> Iterator[Object]:
    """A field's own rule runs only while it is in both objects, so its parent must keep it from coming and going."""
    for name, field in fields.items():
        marked = any(each.get(IMMUTABLE_MARK) for each in (field, *field.get("anyOf", ())))
        if marked and name not in required and "default" not in converted[name]:
            cel = spellings(name)[0]
            rule = f"has(self.{cel}) == has(oldSelf.{cel})"
            yield {"rule": rule, "message": "field is immutable", "fieldPath": f"['{name}']"}


def _column(column: Object, schema: Object, path: str) -> Object:
    if "[]" in path or ".*" in path:
        raise Inexpressible(path, "cannot be a Column inside a list or a dict")
    kind = "date" if schema.get("format") == "date-time" else schema.get("type")
    return column | {"type": kind if kind in (*_SCALARS, "date") else "string", "jsonPath": f".{path}"}


def _without(node: Object, *keys: str) -> Object:
    return {key: value for key, value in node.items() if key not in keys}

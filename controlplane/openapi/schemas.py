"""The steps between a definition's schema and the published one. `publishable` copies; the others change one node."""

from collections.abc import Callable, Iterator

from resources.machinery.meta import Object
from resources.schema.structural import EXTENSIONS, INT_OR_STRING, PRESERVE

_ALTERNATIVES = ("allOf", "anyOf", "oneOf")
JUNCTORS = (*_ALTERNATIVES, "not")
_BOUNDS = (
    *("maximum", "minimum", "multipleOf"),
    *("maxLength", "minLength", "maxItems", "minItems", "maxProperties", "minProperties"),
)
_VALUE_VALIDATION = frozenset(
    (
        *JUNCTORS,
        *_BOUNDS,
        "format",
        "pattern",
        "enum",
        "required",
        "uniqueItems",
        "exclusiveMaximum",
        "exclusiveMinimum",
    )
)
_PUBLISHED = _VALUE_VALIDATION | {
    *("type", "title", "description", "default", "nullable", "properties", "items", "additionalProperties"),
    *EXTENSIONS,
}
_MEANT_WHEN_EMPTY = frozenset((*_BOUNDS, "default", "items", "additionalProperties", "not"))


def children(node: Object) -> Iterator[Object]:
    """The schemas of a value's parts. Those under `allOf` and its kin describe the value itself."""
    yield from node.get("properties", {}).values()
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            yield node[key]


def visit(schema: Object, step: Callable[[Object], None]) -> None:
    """Parents come first, so a step sees its node's children as they were."""
    nodes = [schema]
    for node in nodes:
        step(node)
        nodes += children(node)


def publishable(schema: Object) -> Object:
    """A copy without the keywords that Kubernetes leaves out, such as `example`, or that say nothing."""
    node = {
        key: value
        for key, value in schema.items()
        if key in _PUBLISHED and (value or (value is not None and key in _MEANT_WHEN_EMPTY))
    }
    for key, value in node.items():
        if key == "properties":
            node[key] = {name: publishable(child) for name, child in value.items()}
        elif key in _ALTERNATIVES:
            node[key] = list(map(publishable, value))
        elif key in ("items", "additionalProperties", "not") and isinstance(value, dict):
            node[key] = publishable(value)
    return node


def unfold_int_or_string(node: Object) -> None:
    if INT_OR_STRING not in node:
        return
    either = [{"type": "integer"}, {"type": "string"}]
    if either in (node.get("anyOf"), node.get("allOf", [{}])[0].get("anyOf")):
        return
    if "anyOf" in node:
        node["allOf"] = [{"anyOf": either}, *node.get("allOf", ())]
    else:
        node["anyOf"] = either


def strip_value_validation(node: Object) -> None:
    _drop(node, *(node.keys() & _VALUE_VALIDATION))


def strip_nullable(node: Object) -> None:
    _drop(node, "nullable")


def lower(node: Object) -> None:
    """Leave only what v2 can say, and nothing for which kubectl would refuse a valid object.

    kubectl takes listed properties to be the only ones, a null for a missing field, and needs items for an array.
    """
    _drop(node, "default", *JUNCTORS)
    if node.pop("nullable", False):
        _drop(node, "type", "items", "properties")
    if PRESERVE in node:
        _drop(node, "items", "properties")
        if node.get("type") == "object":
            del node["type"]
    if node.get("type") == "array" and "items" not in node:
        del node["type"]
    if "required" in node:
        node["required"] = [name for name in node["required"] if not _may_be_null(node, name)]
        if not node["required"]:
            del node["required"]


def _may_be_null(node: Object, name: str) -> bool:
    field = node.get("properties", {}).get(name, node.get("additionalProperties"))
    return isinstance(field, dict) and "nullable" in field


def _drop(node: Object, *keys: str) -> None:
    for key in keys:
        node.pop(key, None)

"""Rewrites a v3 document for generators of clients, which misread parts of the one that Kubernetes publishes."""

import orjson

from controlplane.openapi import builtin, schemas
from controlplane.openapi.routes import STATUS
from controlplane.openapi.v3 import V3
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.schema.structural import INT_OR_STRING, PRESERVE
from resources.schema.types import referenced

_JSON, _MERGE_PATCH = "application/json", "application/merge-patch+json"
_ERRORS = {"4XX": "The request was refused.", "5XX": "The server failed."}


def for_clients(published: Object) -> Object:
    document: Object = meta.clone(published)
    named = document["components"]["schemas"]
    named |= {name: meta.clone(builtin.schema(name)) for name in builtin.with_references(frozenset({STATUS}))}
    for schema in named.values():
        schemas.visit(schema, _simplify)
    for item in document["paths"].values():
        for method, operation in item.items():
            if method != "parameters":
                _use_json(operation)
                operation["responses"].pop("401", None)
                operation["responses"] |= {code: _reply(text, V3.reference(STATUS)) for code, text in _ERRORS.items()}
        if meta.dig(item, "delete", "x-kubernetes-action") == "delete" and "get" in item:
            # While a finalizer holds the object, the reply is the object.
            either = [item["get"]["responses"]["200"]["content"][_JSON]["schema"], V3.reference(STATUS)]
            replies = item["delete"]["responses"]
            replies |= {code: _reply(replies[code]["description"], {"anyOf": either}) for code in ("200", "202")}
    return document


def _reply(description: str, schema: Object) -> Object:
    return {"description": description, "content": {_JSON: {"schema": schema}}}


def _use_json(operation: Object) -> None:
    """Generators cannot write YAML, and choose between media types by the body's schema, which all of these share."""
    for message in (operation.get("requestBody", {}), *operation["responses"].values()):
        if (content := message.get("content")) and "text/plain" not in content:
            message["content"] = {_MERGE_PATCH if _MERGE_PATCH in content else _JSON: next(iter(content.values()))}


def _simplify(node: Object) -> None:
    # With a default, one generator drops the whole model, and another makes the field required. The server fills it in.
    if (default := node.pop("default", None)) not in (None, "", {}, []):
        node["description"] = f"{node.get('description', '')} Default: `{orjson.dumps(default).decode()}`.".lstrip()
    node.pop("title", None)  # It would name a class, and two versions of a kind have the same titles.
    if INT_OR_STRING in node or ("type" in node and not referenced(node)):
        for key in schemas.JUNCTORS:  # Here they only validate, but a generator takes them for the type.
            node.pop(key, None)
        schemas.unfold_int_or_string(node)
    if node.get("type") not in ("string", "integer"):
        node.pop("enum", None)
    if node.get("type") == "array":
        node.setdefault("items", {})
    if node.get("type") == "object" and (PRESERVE in node or "properties" not in node):
        node.setdefault("additionalProperties", True)  # or TypeScript would allow no member

"""Writes operations and schemas as an OpenAPI v3 document."""

import re
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus

from controlplane.openapi.parameters import PARAMETERS
from controlplane.openapi.routes import Operation
from controlplane.version import KUBERNETES_RELEASE
from resources.machinery.meta import Object
from resources.schema.types import referenced

_BEARER_TOKEN = {"type": "apiKey", "name": "authorization", "in": "header", "description": "`Bearer ` and a token."}


def document(operations: Iterable[Operation], schema_named: Callable[[str], Object]) -> Object:
    """The document holds the schemas that the operations name, and all that those refer to."""
    paths: Object = {}
    wanted: list[str] = []
    for operation in operations:
        if operation.path not in paths:
            paths[operation.path] = _path_item(operation)
        paths[operation.path][operation.method] = _operation(operation)
        wanted += filter(None, (operation.body, operation.reply))
    schemas: Object = {}
    while wanted:
        if (name := wanted.pop()) not in schemas:
            schemas[name] = schema_named(name)
            wanted += _references(schemas[name])
    return {
        "openapi": "3.0.0",
        "info": {"title": "Kubernetes", "version": KUBERNETES_RELEASE},
        "paths": dict(sorted(paths.items())),
        "components": {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"BearerToken": _BEARER_TOKEN}},
    }


def _references(schema: Object) -> Iterator[str]:
    if name := referenced(schema):
        yield name
    for child in (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(child, dict):
            yield from _references(child)


def _path_item(operation: Operation) -> Object:
    in_path = [_parameter(name, "path") | {"required": True} for name in re.findall(r"{(\w+)}", operation.path)]
    return {"parameters": [*in_path, _parameter("pretty", "query")]} if operation.kind else {}


def _parameter(name: str, place: str) -> Object:
    parameter = PARAMETERS[name]
    return {"name": name, "in": place, "description": parameter.description, "schema": {"type": parameter.type}}


def _content(media_types: Iterable[str], schema: str) -> Object:
    return {media_type: {"schema": {"$ref": f"#/components/schemas/{schema}"}} for media_type in media_types}


def _operation(operation: Operation) -> Object:
    written: Object = {"tags": [operation.tag], "description": operation.description, "operationId": operation.id}
    if operation.query:
        written["parameters"] = [_parameter(name, "query") for name in operation.query]
    if operation.body:
        content = _content(operation.consumes, operation.body)
        written["requestBody"] = {"content": content, "required": operation.body_required}
    written["responses"] = {
        str(code): {"description": HTTPStatus(code).phrase, "content": _content(operation.produces, operation.reply)}
        for code in operation.codes
    } | {"401": {"description": HTTPStatus.UNAUTHORIZED.phrase}}
    if operation.kind:
        written["x-kubernetes-action"] = operation.action
        written["x-kubernetes-group-version-kind"] = operation.kind._asdict()
    return written

"""Writes operations and schemas as OpenAPI v2."""

from collections.abc import Mapping
from typing import Any

from controlplane.openapi.dialect import INFO, SECURITY, SECURITY_SCHEMES, Dialect
from controlplane.openapi.parameters import PARAMETERS, located
from controlplane.openapi.routes import Operation
from resources.machinery.meta import Object
from resources.schema.types import referenced

# Older kubectl looks for these two in the operation itself, and follows no reference.
_WRITTEN_IN_PLACE = ("dryRun", "fieldValidation")


class _V2(Dialect):
    schemas_at = "#/definitions/"

    def document(self, paths: Mapping[str, Any], schemas: Mapping[str, Any]) -> Object:
        return {
            "swagger": "2.0",
            "info": INFO,
            "paths": paths,
            "definitions": schemas,
            "parameters": {name: _parameter(name) for name in PARAMETERS if name not in _WRITTEN_IN_PLACE},
            "securityDefinitions": SECURITY_SCHEMES,
            "security": SECURITY,
        }

    def builtin_schema(self, schema: Object) -> Object:
        node = {key: value for key, value in schema.items() if key not in ("default", "allOf", "oneOf")}
        if name := referenced(schema):
            node |= self.reference(name)
        if "oneOf" in schema:  # A quantity or an int-or-string. kubectl takes a number where a string is wanted.
            node["type"] = "string"
        if "properties" in node:
            node["properties"] = {field: self.builtin_schema(child) for field, child in node["properties"].items()}
        return node | {key: self.builtin_schema(node[key]) for key in ("items", "additionalProperties") if key in node}

    def described_reference(self, name: str, description: str) -> Object:
        return {"description": description, **self.reference(name)}

    def parameter(self, name: str) -> Object:
        return _parameter(name) if name in _WRITTEN_IN_PLACE else {"$ref": f"#/parameters/{name}"}

    def request(self, operation: Operation) -> Object:
        parameters = list(map(self.parameter, operation.query))
        if operation.body:
            schema = self.reference(operation.body)
            parameters.insert(0, {"name": "body", "in": "body", "required": operation.body_required, "schema": schema})
        written = {"consumes": list(operation.consumes), "produces": list(operation.produces), "schemes": ["https"]}
        return {**written, "parameters": parameters} if parameters else written

    def reply(self, operation: Operation) -> Object:
        return {"schema": self.reference(operation.reply)}


def _parameter(name: str) -> Object:
    return located(name) | {"type": PARAMETERS[name].type}


V2 = _V2()

"""Writes operations and schemas as OpenAPI v3."""

from collections.abc import Iterable, Mapping
from typing import Any

from controlplane.openapi.dialect import INFO, SECURITY, SECURITY_SCHEMES, Dialect
from controlplane.openapi.parameters import PARAMETERS, located
from controlplane.openapi.routes import Operation
from resources.machinery.meta import Object


class _V3(Dialect):
    schemas_at = "#/components/schemas/"

    def document(self, paths: Mapping[str, Any], schemas: Mapping[str, Any]) -> Object:
        components = {"schemas": schemas, "securitySchemes": SECURITY_SCHEMES}
        return {"openapi": "3.0.0", "info": INFO, "paths": paths, "components": components, "security": SECURITY}

    def builtin_schema(self, schema: Object) -> Object:
        return schema

    def described_reference(self, name: str, description: str) -> Object:
        return {"description": description, "allOf": [self.reference(name)]}

    def parameter(self, name: str) -> Object:
        return located(name) | {"schema": {"type": PARAMETERS[name].type}}

    def request(self, operation: Operation) -> Object:
        written: Object = {}
        if operation.query:
            written["parameters"] = list(map(self.parameter, operation.query))
        if operation.body:
            content = self._content(operation.consumes, operation.body)
            written["requestBody"] = {"content": content, "required": operation.body_required}
        return written

    def reply(self, operation: Operation) -> Object:
        return {"content": self._content(operation.produces, operation.reply)}

    def _content(self, media_types: Iterable[str], schema: str) -> Object:
        return {media_type: {"schema": self.reference(schema)} for media_type in media_types}


V3 = _V3()

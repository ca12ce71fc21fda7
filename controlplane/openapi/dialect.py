"""What OpenAPI v2 and v3 have in common, and where they part."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from controlplane.openapi.routes import Operation
from controlplane.version import KUBERNETES_RELEASE
from resources.machinery.meta import Object

INFO = {"title": "Kubernetes", "version": KUBERNETES_RELEASE}
SECURITY_SCHEMES = {
    "BearerToken": {"type": "apiKey", "name": "authorization", "in": "header", "description": "`Bearer ` and a token."}
}
SECURITY: list[Object] = [{name: []} for name in SECURITY_SCHEMES]


class Dialect(ABC):
    schemas_at: str  # how a reference to a schema starts

    @abstractmethod
    def document(self, paths: Mapping[str, Any], schemas: Mapping[str, Any]) -> Object:
        """The values may be encoded already."""

    @abstractmethod
    def builtin_schema(self, schema: Object) -> Object:
        """A schema of the facts, which are written in v3."""

    @abstractmethod
    def described_reference(self, name: str, description: str) -> Object: ...

    @abstractmethod
    def parameter(self, name: str) -> Object: ...

    @abstractmethod
    def request(self, operation: Operation) -> Object:
        """The operation's keys for its parameters, body and media types."""

    @abstractmethod
    def reply(self, operation: Operation) -> Object:
        """A response's keys for its body."""

    def reference(self, name: str) -> Object:
        return {"$ref": self.schemas_at + name}

    def paths(self, operations: Iterable[Operation]) -> Object:
        paths: Object = {}
        for operation in operations:
            if operation.path not in paths:
                names = (*re.findall(r"{(\w+)}", operation.path), "pretty")
                paths[operation.path] = {"parameters": list(map(self.parameter, names))} if operation.kind else {}
            paths[operation.path][operation.method] = self._operation(operation)
        return dict(sorted(paths.items()))

    def _operation(self, operation: Operation) -> Object:
        written: Object = {"tags": [operation.tag], "description": operation.description, "operationId": operation.id}
        written |= self.request(operation)
        written["responses"] = {
            str(code): {"description": HTTPStatus(code).phrase, **self.reply(operation)} for code in operation.codes
        } | {"401": {"description": HTTPStatus.UNAUTHORIZED.phrase}}
        if operation.kind:
            written["x-kubernetes-action"] = operation.action
            written["x-kubernetes-group-version-kind"] = operation.kind._asdict()
        return written

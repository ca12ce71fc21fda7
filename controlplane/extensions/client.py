"""The part of the in-process client that extensions may rely on. A unit test can pass any object of this shape."""

import builtins
from typing import Protocol

from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource, ObjectKey


class Client(Protocol):
    """Writes pass validation and admission. What it returns is the caller's to change. Failures are StatusErrors."""

    def get(self, resource: GroupVersionResource, key: ObjectKey) -> Object: ...

    def get_or_none(self, resource: GroupVersionResource, key: ObjectKey) -> Object | None: ...

    def list(self, resource: GroupVersionResource, namespace: str = "") -> builtins.list[Object]:
        """With no namespace, from all of them."""

    def create(self, resource: GroupVersionResource, obj: Object) -> Object: ...

    def update(self, resource: GroupVersionResource, obj: Object, *, subresource: str = "") -> Object: ...

    def patch(self, resource: GroupVersionResource, key: ObjectKey, body: Object, *, subresource: str = "") -> Object:
        """A JSON merge patch."""

    def apply(
        self, resource: GroupVersionResource, config: Object, *, force: bool = False, subresource: str = ""
    ) -> Object:
        """Server-side apply, which creates the object if it is missing."""

    def delete(self, resource: GroupVersionResource, key: ObjectKey) -> object: ...

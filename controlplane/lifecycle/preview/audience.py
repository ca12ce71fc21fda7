"""What the caller is told of: the objects that they may read, up to a limit, and the rest as counts."""

from collections.abc import Sequence

from controlplane.lifecycle.preview.working_set import Copy
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.registry.access import Access
from resources.registry.context import Context

DEFAULT_LIMIT = 20


class Audience:
    def __init__(self, context: Context, limit: int) -> None:
        self._context, self._limit = context, limit
        self._may_list: dict[tuple[str, str], bool] = {}

    def may_read(self, copy: Copy) -> bool:
        scope = (copy.resource.storage_name, copy.namespace)
        if scope not in self._may_list:
            access = Access.to("list", copy.resource.name, ObjectKey(copy.namespace, ""))
            self._may_list[scope] = self._context.allows(access)
        return self._may_list[scope] or copy.target.readable_by(self._context)

    def listing(self, copies: Sequence[Copy]) -> Object:
        readable = list(filter(self.may_read, copies))
        objects = [copy.target.reference for copy in readable[: self._limit]]
        return {"count": len(copies), "hidden": len(copies) - len(readable), "objects": objects}


def described(refusal: StatusError | None) -> Object | None:
    return {"code": refusal.code, "reason": refusal.reason, "message": refusal.message} if refusal else None

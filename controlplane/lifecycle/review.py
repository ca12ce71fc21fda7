"""Ties a write to the dry run that a person saw: it does what was reviewed, or nothing.

The same code runs twice. The dry run collects a mark for each fact that it rests on, and the real run is given those
marks. A mark is a keyed hash, so it gives nothing of a Secret away, and any replica can check it.
"""

import hmac
from collections.abc import Iterable
from typing import Any

import orjson

from controlplane.context import plane_of
from controlplane.lifecycle.targets import Target
from resources.machinery.errors import Conflict
from resources.machinery.meta import Object
from resources.registry.context import Context
from resources.storage import reads
from resources.storage.history import FLEETING
from resources.storage.query import Query, any_of, none_of
from resources.storage.transaction import Transaction


class Outdated(Conflict):
    """Nothing was written. The person must see a new dry run."""


class Review:
    def __init__(self, context: Context, confirmed: str | None = None) -> None:
        """`confirmed` is the `marks` of the dry run, and None for the dry run itself."""
        self._store, self._key = context.store, f"review:{plane_of(context).keys.secret_key}".encode()
        self._confirmed = None if confirmed is None else set(confirmed.split())
        self._marks: set[str] = set()

    @property
    def marks(self) -> str:
        return " ".join(sorted(self._marks))

    def note(self, target: Target, *facts: Any) -> None:
        """Raises Outdated unless the dry run noted the same about this object."""
        text = orjson.dumps([target.resource.storage_name, *target.key, *facts], option=orjson.OPT_SORT_KEYS)
        mark = hmac.digest(self._key, text, "sha256")[:12].hex()
        if self._confirmed is not None and mark not in self._confirmed:
            raise Outdated(f"{target.resource.kind.kind} {target.key.name} has changed since you looked")
        self._marks.add(mark)

    def pin(self, target: Target, transaction: Transaction | None = None, ignoring: Iterable[str] = ()) -> None:
        """Note the object as it is stored, or its absence. The transaction commits only if that is still so.

        Call it before reading what the person is shown. `ignoring` names fields of the metadata.
        """
        row = reads.get(self._store, target.resource.storage_name, target.key)
        self.note(target, _substance(target, row.parse(), ignoring) if row else None)
        if transaction:
            query = Query(target.resource.storage_name, *target.key, revision=row.revision if row else None)
            transaction.guard_first(any_of(query) if row else none_of(query))


def _substance(target: Target, obj: Object, ignoring: Iterable[str]) -> Object:
    """Without what controllers rewrite faster than a person can confirm."""
    if target.resource.storage_name in FLEETING:
        return {"uid": obj["metadata"]["uid"]}
    for name in ("resourceVersion", "managedFields", *ignoring):
        obj["metadata"].pop(name, None)
    if "status" in target.resource.subresources:
        obj.pop("status", None)
    return obj

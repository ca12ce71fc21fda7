"""Reads an object for a user's function, and writes what that function did to the status."""

from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import ValidationError

from controlplane.extensions.typed.models import READY, Status, to_json
from controlplane.extensions.typed.resource import Resource
from resources.machinery import meta
from resources.machinery.errors import Conflict
from resources.machinery.meta import Object

if TYPE_CHECKING:
    from resources.client import Client

R = TypeVar("R", bound=Resource)


class StatusWriter(Generic[R]):
    """Only what changed is written, so a reconciler, a schedule and an action never undo each other's fields."""

    def __init__(self, client: "Client", cls: type[R], stored: Object) -> None:
        self._client, self.cls, self._stored = client, cls, stored
        self._fault: ValidationError | None = None
        try:
            self._object = cls.from_dict(stored)
            self._read = self._object.status
        except ValidationError as error:  # The class has become stricter since the object was stored.
            self._fault = error
            self._read = Status.model_validate(stored.get("status") or {}, extra="ignore")
        self._before, self._ready = to_json(self._read), self._read.condition(READY)

    @property
    def object(self) -> R:
        if self._fault:
            raise self._fault
        return self._object

    @property
    def status(self) -> Status:
        return self._read if self._fault else self._object.status

    @property
    def has_set_ready(self) -> bool:
        """Conditions are frozen, so one that was set is another instance, even if it says the same."""
        return (ready := self.status.condition(READY)) is not None and ready is not self._ready

    def write(self, *, exclusive: bool = False) -> Object:
        """Returns the object as it is afterwards. Raises NotFound if it is gone.

        With `exclusive`, it raises Conflict if another writer has changed one of the same fields since the read.
        """
        before, after = self._before, to_json(self.status)
        generation, known = self._stored["metadata"]["generation"], _by_type(before)
        for condition in after["conditions"]:
            if condition != known.get(condition["type"]):
                condition["observedGeneration"] = generation
        if after == before and "status" in self._stored:
            return self._stored

        def write(client: "Client") -> Object:
            current = client.get(self.cls.resource, meta.key_of(self._stored))
            if current["metadata"]["uid"] != self._stored["metadata"]["uid"]:
                return current
            by_others = _changed(self._stored.get("status", {}), current.get("status", {}), defaults=before)
            if exclusive and (both := by_others & _changed(before, after)):
                raise Conflict(f"another writer has changed status.{min(both)}", {})
            defaults = {key: value for key, value in before.items() if key not in self._stored.get("status", ())}
            status = _merged(before, after, defaults | current.get("status", {}))
            conditions = _merged(known, _by_type(after), _by_type(current.get("status", {})), deep=False)
            meta.put(status, "conditions", list(conditions.values()) or None)
            return client.update(self.cls.resource, current | {"status": status}, subresource="status")

        return self._client.atomically(write)


def _changed(before: Object, after: Object, defaults: Object | None = None) -> set[str]:
    """The conditions are left out, since each is merged by itself."""
    before, after = (defaults or {}) | before, (defaults or {}) | after
    return {key for key in {*before, *after} - {"conditions"} if before.get(key) != after.get(key)}


def _by_type(status: Object) -> Object:
    return {each["type"]: each for each in status.get("conditions", ())}


def _merged(before: Object, after: Object, current: Object, deep: bool = True) -> Object:
    """`current`, with the changes from `before` to `after`."""
    merged = {key: value for key, value in current.items() if key in after or key not in before}
    for key, value in after.items():
        if deep and isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = _merged(before.get(key) or {}, value, merged[key])
        elif key not in before or before[key] != value:
            merged[key] = value
    return merged

"""Joins a staged write with a change of status that was committed after the object was read."""

from resources.machinery import meta
from resources.machinery.meta import Object


def with_current_status(base: Object, ours: Object, current: Object) -> Object | None:
    """Our object with the status of the current one. None if anything else has changed since `base`."""
    if _without_status(base) != _without_status(current):
        return None
    meta.put(ours, "status", current.get("status"))
    managers = [*_managers(ours, of_status=False), *_managers(current, of_status=True)]
    meta.put(ours["metadata"], "managedFields", managers or None)
    return ours


def _without_status(obj: Object) -> Object:
    metadata = obj["metadata"] | {"resourceVersion": None, "managedFields": _managers(obj, of_status=False)}
    return obj | {"metadata": metadata, "status": None}


def _managers(obj: Object, *, of_status: bool) -> list[Object]:
    entries = obj["metadata"].get("managedFields", ())
    return [entry for entry in entries if (entry.get("subresource") == "status") == of_status]

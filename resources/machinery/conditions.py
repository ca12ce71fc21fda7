"""The conditions in an object's status."""

from resources.machinery import meta
from resources.machinery.meta import Object


def find_condition(obj: Object, kind: str) -> Object | None:
    return next((each for each in meta.dig(obj, "status", "conditions") or () if each.get("type") == kind), None)


def set_condition(obj: Object, kind: str, holds: bool, reason: str, message: str) -> Object:
    """Add or change a condition, and return it. Its `lastTransitionTime` moves only with its status."""
    status = "True" if holds else "False"
    if (condition := find_condition(obj, kind)) is None:
        condition = {"type": kind}
        obj.setdefault("status", {}).setdefault("conditions", []).append(condition)
    if condition.get("status") != status:
        condition["lastTransitionTime"] = meta.timestamp()
    condition.update(status=status, reason=reason, message=message)
    return condition


def remove_condition(obj: Object, kind: str) -> None:
    if condition := find_condition(obj, kind):
        obj["status"]["conditions"].remove(condition)

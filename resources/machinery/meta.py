"""Objects are plain JSON dicts. These functions read and change their metadata."""

import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import orjson

from resources.machinery.names import ObjectKey

Object = dict[str, Any]

ORPHAN_FINALIZER = "orphan"
FOREGROUND_FINALIZER = "foregroundDeletion"


def key_of(obj: Object) -> ObjectKey:
    metadata = obj["metadata"]
    return ObjectKey(metadata.get("namespace", ""), metadata.get("name", ""))


def labels(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def finalizers(obj: Object) -> list[str]:
    return obj["metadata"].get("finalizers") or []


def owner_references(obj: Object) -> list[Object]:
    return obj["metadata"].get("ownerReferences") or []


def controller_of(obj: Object) -> Object | None:
    """The owner reference that is marked as the controller."""
    return next((reference for reference in owner_references(obj) if reference.get("controller")), None)


def is_terminating(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def add_finalizer(obj: Object, finalizer: str) -> bool:
    """Whether the object changed."""
    if finalizer in finalizers(obj):
        return False
    obj["metadata"]["finalizers"] = [*finalizers(obj), finalizer]
    return True


def remove_finalizer(obj: Object, finalizer: str) -> bool:
    """Whether the object changed."""
    if finalizer not in finalizers(obj):
        return False
    put(obj["metadata"], "finalizers", [name for name in finalizers(obj) if name != finalizer] or None)
    return True


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def put(target: Object, key: str, value: Any) -> None:
    """Set a field, or drop it if the value is None."""
    if value is None:
        target.pop(key, None)
    else:
        target[key] = value


def clone(value: Any) -> Any:
    return orjson.loads(orjson.dumps(value))


def same(left: Any, right: Any) -> bool:
    """Equality as JSON has it. Python's own would take `true` for `1`."""
    return left == right and orjson.dumps(left, option=orjson.OPT_SORT_KEYS) == orjson.dumps(
        right, option=orjson.OPT_SORT_KEYS
    )


def now() -> datetime:
    return datetime.now(UTC)


def timestamp(moment: datetime | None = None) -> str:
    """A time as the API writes it, by default the present."""
    if moment is None:
        return _timestamp_of_second(int(time.time()))
    return moment.astimezone(UTC).isoformat(timespec="seconds").removesuffix("+00:00") + "Z"


@lru_cache(1)
def _timestamp_of_second(second: int) -> str:
    return timestamp(datetime.fromtimestamp(second, UTC))


def parse_timestamp(text: str) -> datetime:
    """Read a time that the schema has already put in normal form."""
    return datetime.fromisoformat(text)

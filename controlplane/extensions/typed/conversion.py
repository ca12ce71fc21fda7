"""Converts an object between the versions of a typed kind, with the user's `to_hub` and `from_hub`.

Another version may have no place for some of the hub's fields. It then carries their values in an annotation, which is
never stored, so that a write in that version keeps them and admission sees them.
"""

from typing import Any

import orjson

from controlplane.extensions.typed.declaration import Declaration
from controlplane.extensions.typed.resource import Resource
from resources.machinery import documents, meta
from resources.machinery.errors import BadRequest, StatusError
from resources.machinery.meta import Object

HUB_FIELDS = "controlplane.internal/hub-fields"
_KEPT_BY_SERVER = ("conditions", "observedGeneration", "lastScheduleTimes", "terminalDigest")


def convert(hub: Declaration, obj: Object, api_version: str) -> Object:
    """The functions give the spec. The metadata is carried over, and so is the status unless they give one."""
    source, target = hub.versions.get(obj["apiVersion"]), hub.versions[api_version]
    if source is None or source is target:  # The objects of a version that was dropped are taken as they are.
        return obj | {"apiVersion": api_version}
    if hub not in (source, target):
        return convert(hub, convert(hub, obj, hub.resource.api_version), api_version)
    given, annotations = source.cls.from_dict(obj), dict(meta.annotations(obj))
    carried = annotations.pop(HUB_FIELDS, "{}")
    if target is hub:
        result = _to_hub(hub, given)
        converted = _restored(result.to_dict(), _set_fields(result), _read(carried))
    else:
        result = _checked(target.cls.from_hub(given), target, f"{target.cls.__name__}.from_hub")  # type: ignore[attr-defined]
        converted, back = result.to_dict(), _to_hub(hub, result)
        if lost := _lost(given.to_dict() | {"metadata": None, "status": None}, back.to_dict(), _set_fields(back)):
            annotations[HUB_FIELDS] = orjson.dumps(lost).decode()
    status = obj.get("status")
    if status is not None and result.status.model_fields_set:
        status = converted["status"] | {name: status[name] for name in _KEPT_BY_SERVER if name in status}
    meta.put(converted, "status", status)
    converted["metadata"] = dict(obj["metadata"])
    meta.put(converted["metadata"], "annotations", annotations or None)
    return converted


def _to_hub(hub: Declaration, given: Any) -> Resource:
    return _checked(given.to_hub(), hub, f"{type(given).__name__}.to_hub")


def _checked(result: object, wanted: Declaration, function: str) -> Resource:
    if type(result) is not wanted.cls:
        raise TypeError(f"{function} must return a {wanted.cls.__name__}, not {type(result).__name__}")
    return result


def _set_fields(obj: Any) -> Object:
    """Those to which a conversion gave a value, as opposed to their default."""
    dumped: Object = obj.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return dumped | dict.fromkeys(("apiVersion", "kind", "metadata", "status"))


def _lost(original: Object, returned: Object, given: Object) -> Object:
    """The fields of the original that come back from a round trip as their defaults, and were not."""
    lost = {}
    for name, value in original.items():
        if name not in given:
            if value != returned.get(name):
                lost[name] = value
        elif isinstance(value, dict) and isinstance(given[name], dict):  # noqa: SIM102
            if inner := _lost(value, returned[name], given[name]):
                lost[name] = inner
    return lost


def _restored(converted: Object, given: Object, lost: Object) -> Object:
    for name, value in lost.items():
        if name not in given:
            converted[name] = value
        elif isinstance(value, dict) and isinstance(given[name], dict):
            _restored(converted[name], given[name], value)
    return converted


def _read(text: str) -> Object:
    try:
        if isinstance(value := documents.read_json(text.encode()).value, dict):
            return value
    except StatusError:
        pass
    raise BadRequest(f"the annotation {HUB_FIELDS} is the server's own; send it back as it was, or leave it out")

"""JSON Patch (RFC 6902), with the liberties that Kubernetes allows.

A negative index counts from the end of a list. A missing field reads as null, so it can be replaced, copied and tested,
though not removed or moved. Messages name paths and never values, which may be a Secret's.
"""

import re
from typing import Any

import orjson

from resources.concurrency.event_loop import spend
from resources.machinery import limits, meta
from resources.machinery.errors import BadRequest, Invalid, RequestEntityTooLarge
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.nesting import TOO_DEEP, is_too_deep

_INDEX = re.compile(r"[-+]?[0-9]{1,19}")


class _Failure(Exception):
    """Why one operation cannot be carried out."""


def apply_json_patch(doc: Object, operations: Any) -> Object:
    if operations is None:
        return doc
    if not isinstance(operations, list) or not all(map(_is_operation, operations)):
        raise BadRequest("a JSON patch must be a list of operations, each an object whose op and path are strings")
    if len(operations) > limits.PATCH_OPERATIONS:
        raise RequestEntityTooLarge(
            f"a JSON patch may have at most {limits.PATCH_OPERATIONS} operations, and this has {len(operations)}"
        )
    editor = _Editor(doc)
    for position, operation in enumerate(meta.clone(operations), 1):
        try:
            editor.apply(operation or {})
        except _Failure as failure:
            raise Invalid(f"operation {position} of the JSON patch failed: {failure}", {}) from None
    if is_too_deep(editor.root):
        raise Invalid(f"after the JSON patch, {TOO_DEEP}", {})
    if not isinstance(editor.root, dict):
        raise Invalid("the result of a JSON patch must be an object", {})
    return editor.root


class _Editor:
    def __init__(self, root: Any) -> None:
        self.root = root
        self.copied_bytes = 0

    def apply(self, operation: Object) -> None:
        path, value = _pointer(operation, "path"), operation.get("value")
        match operation.get("op"):
            case "add":
                self.add(path, value)
            case "remove":
                self.remove(path)
            case "replace" if not path:
                self.root = value
            case "replace":
                parent, key = self.locate(path)
                parent[key] = value
            case "move":
                self.add(path, self.remove(_pointer(operation, "from")))
            case "copy":
                self.add(path, self.copy(_pointer(operation, "from")))
            case "test":
                if not meta.same(self.get(path) if path else self.root, value):
                    raise _Failure(f"the test of {show(path)} found another value")
            case _:
                raise _Failure("op must be add, remove, replace, move, copy or test")

    def get(self, path: str) -> Any:
        return _child(*self.locate(path))

    def add(self, path: str, value: Any) -> None:
        parent, key = self.locate(path, inserting=True)
        if isinstance(parent, list):
            parent.insert(key, value)
        else:
            parent[key] = value

    def remove(self, path: str) -> Any:
        parent, key = self.locate(path)
        if isinstance(parent, dict) and key not in parent:
            raise _Failure(f"there is nothing at {show(path)}")
        return parent.pop(key)

    def copy(self, path: str) -> Any:
        try:
            encoded = orjson.dumps(self.get(path))
        except orjson.JSONEncodeError:
            raise _Failure(TOO_DEEP) from None
        spend(len(encoded))
        self.copied_bytes += len(encoded)
        if self.copied_bytes > limits.BODY_BYTES:
            raise _Failure(f"the copies add up to more than {limits.BODY_BYTES} bytes")
        return orjson.loads(encoded)

    def locate(self, path: str, inserting: bool = False) -> tuple[Any, Any]:
        """The object or list that holds the path's last step, and that step as a key or index."""
        if "/" not in path:
            raise _Failure(f"the path {show(path)} must start with '/'")
        *steps, last = path.split("/")[1:]
        parent = self.root
        for step in steps:
            parent = _child(parent, _key(parent, step, path))
        return parent, _key(parent, last, path, inserting)


def _is_operation(item: Any) -> bool:
    if isinstance(item, dict):
        return all(isinstance(item.get(name), str | None) for name in ("op", "path", "from"))
    return item is None


def _pointer(operation: Object, name: str) -> str:
    if not isinstance(pointer := operation.get(name), str):
        raise _Failure(f"{show(name)} is missing")
    return pointer


def _child(parent: Any, key: Any) -> Any:
    return parent.get(key) if isinstance(parent, dict) else parent[key]


def _key(parent: Any, step: str, path: str, inserting: bool = False) -> str | int:
    if isinstance(parent, dict):
        return step.replace("~1", "/").replace("~0", "~")
    if not isinstance(parent, list):
        raise _Failure(f"in {show(path)}, there is no object or list to hold {show(step)}")
    if inserting and step == "-":
        return len(parent)
    places = len(parent) + inserting
    if not _INDEX.fullmatch(step) or not -places <= int(step) < places:
        raise _Failure(f"in {show(path)}, {show(step)} is not an index of a list of {len(parent)}")
    return int(step) % places

"""Strategic merge patch: a merge patch in which the schema says which lists merge, and by what key.

Messages name fields and directives and never values, which may be a Secret's.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import orjson

from resources.machinery import limits, meta
from resources.machinery.errors import BadRequest, Invalid, RequestEntityTooLarge
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.patch.merge import without_nulls

PATCH = "$patch"
RETAIN_KEYS = "$retainKeys"
SET_ORDER = "$setElementOrder"
DELETE_FROM = "$deleteFromPrimitiveList"

_Identity = tuple[type, Any]  # with the type, since Python takes `true` for `1`


def apply_strategic_patch(doc: Object, patch: Any, schema: Object) -> Object:
    """`schema` is an OpenAPI schema with its references resolved."""
    if not isinstance(patch, dict | None):
        raise BadRequest("a strategic merge patch must be a JSON object")
    merged = _Merger().merge_object(doc, meta.clone(patch or {}), schema)
    whole: Object = _with_integers(merged) if _has_float(patch) else merged
    return whole


def _has_float(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_float, value.values() if isinstance(value, dict) else value))
    return type(value) is float


def _with_integers(value: Any) -> Any:
    """Unlike other bodies, this patch may give 2.0 for an integer."""
    if isinstance(value, dict):
        return {key: _with_integers(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 1 << 53 else value


@dataclass(frozen=True, slots=True)
class _Field:
    """What the schema says about patching one field."""

    name: str
    schema: Object

    @classmethod
    def of(cls, parent: Object, name: str) -> "_Field":
        schema = meta.dig(parent, "properties", name) or parent.get("additionalProperties")
        return cls(name, schema if isinstance(schema, dict) else {})

    @property
    def merge_key(self) -> str:
        return str(self.schema.get("x-kubernetes-patch-merge-key", ""))

    def has_strategy(self, strategy: str) -> bool:
        return strategy in self.schema.get("x-kubernetes-patch-strategy", "").split(",")

    def identify(self, item: Any) -> _Identity:
        """What makes two items of this list the same item."""
        if merge_key := self.merge_key:
            if not isinstance(item, dict) or merge_key not in item:
                raise self.refuse(f"each item must be an object with the merge key {show(merge_key)}")
            item = item[merge_key]
        if isinstance(item, dict | list):
            raise self.refuse("items can be matched only by a string, a number or a boolean")
        return type(item), item

    def positions(self, items: list[Any]) -> dict[_Identity, int]:
        """Where each item first appears."""
        found: dict[_Identity, int] = {}
        for position, item in enumerate(items):
            found.setdefault(self.identify(item), position)
        return found

    def check_types(self, items: list[Any]) -> None:
        if items and isinstance(items[0], list):
            raise Invalid(f"cannot patch {show(self.name)}: lists of lists cannot be merged", {})
        if len(set(map(type, items))) > 1:
            raise self.refuse("the items must all be of one type")

    def refuse(self, why: str) -> BadRequest:
        return BadRequest(f"cannot patch {show(self.name)}: {why}")


class _Merger:
    """Uses up the patch that it is given."""

    def __init__(self) -> None:
        self.revisited_bytes = 0

    def merge_object(self, doc: Object, patch: Object, schema: Object) -> Object:
        if PATCH in patch:
            return patch if _directive(patch.pop(PATCH)) == "replace" else {}
        if RETAIN_KEYS in patch:
            doc = _retain_keys(doc, patch)
        for key in [key for key in patch if key.startswith(SET_ORDER)]:
            self.merge_in_order(doc, patch, _Field.of(schema, _target(key, SET_ORDER)), patch.pop(key))
        deletions = {key: patch.pop(key) for key in list(patch) if key.startswith(DELETE_FROM)}
        for name, value in patch.items():
            self.merge_field(doc, _Field.of(schema, name), value)
        for key, values in deletions.items():
            self.delete_values(doc, _Field.of(schema, _target(key, DELETE_FROM)), values)
        return doc

    def merge_field(self, doc: Object, field: _Field, value: Any) -> None:
        present = doc.get(field.name)
        if value is None or type(present) is not type(value):
            meta.put(doc, field.name, None if _is_directive(value) else _without_directives(without_nulls(value)))
        elif isinstance(value, dict) and not field.has_strategy("replace"):
            doc[field.name] = self.merge_object(doc[field.name], value, field.schema)
        elif isinstance(value, list) and field.has_strategy("merge"):
            doc[field.name] = self.merge_list(doc[field.name], value, field)[0]
        else:
            doc[field.name] = value

    def delete_values(self, doc: Object, field: _Field, values: Any) -> None:
        present = doc.get(field.name)
        if isinstance(present, list) and isinstance(values, list) and not field.merge_key:
            field.check_types(present + values)
            unwanted = field.positions(values)
            doc[field.name] = [item for item in present if field.identify(item) not in unwanted]
        elif values is None or type(present) is type(values):  # Kubernetes reads any other use as a plain field
            self.merge_field(doc, field, values)

    def merge_list(self, present: list[Any], patch: list[Any], field: _Field) -> tuple[list[Any], list[Any]]:
        """The merged list, and the order that counts as the stored one if the list is then arranged again."""
        field.check_types(present + patch)
        if not field.merge_key:
            merged = list({field.identify(item): item for item in present + patch}.values())
            return _arrange(merged, patch, present, field), present
        directives = [(_directive(item[PATCH]), item) for item in patch if _is_directive(item)]
        changes = [item for item in patch if not _is_directive(item)]
        deleted = {field.identify(item) for directive, item in directives if directive == "delete"}
        kept = [item for item in present if field.identify(item) not in deleted]
        if any(directive == "replace" for directive, _ in directives):
            return _arrange(changes, [], changes, field), kept
        merged = self.merge_items(kept, changes, field)
        # Kubernetes counts a new item as a stored one, at the end, for each item that the patch deleted.
        return _arrange(merged, changes, kept, field), merged[: len(present)]

    def merge_items(self, present: list[Object], changes: list[Object], field: _Field) -> list[Object]:
        merged, positions, visited = list(present), field.positions(present), set()
        for change in changes:
            identity = field.identify(change)
            position = positions.setdefault(identity, len(merged))
            if position == len(merged):
                merged.append(change)
            else:
                if identity in visited:
                    self.count_revisit(merged[position], field)
                merged[position] = self.merge_object(merged[position], dict(change), field.schema.get("items", {}))
            visited.add(identity)
        return merged

    def count_revisit(self, item: Object, field: _Field) -> None:
        """Naming one large item many times would take quadratic time."""
        self.revisited_bytes += len(orjson.dumps(item))
        if self.revisited_bytes > limits.BODY_BYTES:
            raise RequestEntityTooLarge(
                f"cannot patch {show(field.name)}: the items that the patch names more than once "
                f"add up to more than {limits.BODY_BYTES} bytes"
            )

    def merge_in_order(self, doc: Object, patch: Object, field: _Field, order: Any) -> None:
        present, changes = doc.get(field.name, []), patch.get(field.name, [])
        if not all(isinstance(value, list) for value in (order, present, changes)):
            raise field.refuse(f"{SET_ORDER} must be a list, and can order only a list")
        if order:
            remaining = map(field.identify, order)
            if not all(field.identify(item) in remaining for item in changes if not _is_directive(item)):
                raise field.refuse(f"{SET_ORDER} must name each item of the patch, in the same order")
        if field.name not in patch:
            if field.name not in doc:
                return
            merged = present
        elif field.name not in doc:
            merged = _without_directives(changes)
        elif field.has_strategy("merge"):
            merged, present = self.merge_list(present, changes, field)
        else:
            merged = changes
        field.check_types(merged)
        doc[field.name] = _arrange(merged, order, present, field)
        patch.pop(field.name, None)


def _arrange(items: list[Any], order: list[Any], stored: list[Any], field: _Field) -> list[Any]:
    """Put the items that `order` names in that order. Each other item stays ahead of those it was stored ahead of."""
    wanted, before = field.positions(order), field.positions(stored)
    pairs = [(field.identify(item), item) for item in items]
    named = sorted((pair for pair in pairs if pair[0] in wanted), key=lambda pair: wanted[pair[0]])
    unnamed = (pair for pair in pairs if pair[0] not in wanted)
    others = deque(sorted(unnamed, key=lambda pair: before.get(pair[0], len(stored))))
    arranged = []
    for identity, item in named:
        while others and before.get(others[0][0], len(stored)) < before.get(identity, -1):
            arranged.append(others.popleft()[1])
        arranged.append(item)
    return arranged + [item for _, item in others]


def _retain_keys(doc: Object, patch: Object) -> Object:
    names = patch.pop(RETAIN_KEYS)
    if not isinstance(names, list):
        raise BadRequest(f"{RETAIN_KEYS} must be a list of field names")
    retained = {name for name in names if isinstance(name, str)}
    for name, value in patch.items():
        if value is not None and name not in retained and not name.startswith((SET_ORDER, DELETE_FROM)):
            raise BadRequest(f"the patch sets {show(name)}, which its {RETAIN_KEYS} does not list")
    return {name: value for name, value in doc.items() if name in retained}


def _target(key: str, directive: str) -> str:
    prefix, slash, name = key.partition("/")
    if prefix != directive or not slash:
        raise BadRequest(f"{show(key)} must have the form {directive}/<field>")
    return name


def _directive(value: Any) -> str:
    if value not in ("replace", "delete"):
        raise BadRequest(f'{PATCH} must be "replace" or "delete"')
    return str(value)


def _is_directive(value: Any) -> bool:
    return isinstance(value, dict) and PATCH in value


def _without_directives(value: Any) -> Any:
    """With nothing stored to act on, an object that holds `$patch` is left out whole."""
    if isinstance(value, dict):
        return {key: _without_directives(item) for key, item in value.items() if not _is_directive(item)}
    if isinstance(value, list):
        return [_without_directives(item) for item in value if not _is_directive(item)]
    return value

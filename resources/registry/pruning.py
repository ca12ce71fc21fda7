"""Takes out of an applied object what its manager no longer states, unless somebody else owns it.

Each claim names fields as its own version does, and only the conversion knows which fields of two versions are the
same. So the object is converted with and without the dropped fields, to see what each version would lose.
"""

from collections.abc import Iterable
from functools import reduce

from resources.machinery.errors import Invalid
from resources.machinery.meta import Object
from resources.registry import codec, ownership
from resources.registry.call import Call
from resources.registry.resource import Resource
from resources.schema.ownership import fields
from resources.schema.ownership.compare import compare
from resources.schema.ownership.fields import SELF, Fields
from resources.schema.ownership.managers import Claim
from resources.schema.ownership.merge import prune
from resources.schema.ownership.shapes import shape_of

_ALWAYS_KEPT: Fields = {"f:metadata": {}}


def without_dropped(call: Call, merged: Object, previous: Claim, claims: Iterable[Claim]) -> Object:
    """`claims` are all that remain, the applier's new one among them. Raises WrongShape."""
    owned: dict[Resource, Fields] = {}
    for claim in claims:
        if version := ownership.version_named(call, claim.api_version):
            owned[version] = fields.union(owned.get(version, {}), claim.fields)
    if (home := ownership.version_named(call, previous.api_version)) is None:
        return merged
    kept = owned.pop(home, {})
    if not (dropped := fields.difference(previous.fields, kept)):
        return merged
    whole = _converted(call.resource, home, merged)
    if owned:
        try:
            kept = fields.union(kept, _owned_elsewhere(home, whole, dropped, kept, owned))
        except Invalid:
            # An extension's conversion refuses an object that lacks a required field, so that field's owners cannot be
            # found. It stays if a manager in another version owns anything in the same part, such as the spec.
            parts = {step: dropped[step] for step in dropped if any(step in each for each in owned.values())}
            kept = fields.union(kept, _required(home, next(iter(owned)), whole, parts))
            kept = fields.union(kept, _owned_elsewhere(home, whole, dropped, kept, owned))
    pruned = _pruned(home, whole, dropped, kept)
    return merged if pruned == whole else _converted(home, call.resource, pruned)


def _owned_elsewhere(
    home: Resource, whole: Object, dropped: Fields, kept: Fields, owned: dict[Resource, Fields]
) -> Fields:
    """Those of the dropped fields that are owned under the names that other versions give them."""
    bare = rest = _pruned(home, whole, dropped, kept)
    if bare == whole:
        return {}
    for version, theirs in owned.items():
        full = _converted(home, version, whole)
        lost = _differing(version, full, _converted(home, version, rest))
        if not home.definition or fields.intersection(lost, theirs):
            rest = _converted(version, home, _pruned(version, full, lost, theirs))
    if rest is bare:
        return {}
    return fields.difference(_differing(home, whole, bare), _differing(home, whole, rest))


def _required(home: Resource, other: Resource, whole: Object, among: Fields, path: tuple[str, ...] = ()) -> Fields:
    """The fields without which the object cannot be converted."""
    found = {}
    for step in among.keys() - {SELF}:
        one = reduce(lambda below, above: {above: below}, reversed(path), {step: Fields()})
        around = reduce(lambda below, above: {above: fields.with_self(below)}, reversed(path), Fields())
        try:
            _converted(home, other, _pruned(home, whole, one, around))
        except Invalid:
            found[step] = fields.with_self(_required(home, other, whole, among[step], (*path, step)))
    return found


def _differing(version: Resource, old: Object, new: Object) -> Fields:
    """A custom field with a default comes back from a conversion changed. A built-in one that comes back is kept."""
    changed, removed = compare(shape_of(version.schema), ownership.ownable(old), ownership.ownable(new))
    return fields.union(changed, removed) if version.definition else removed


def _pruned(version: Resource, obj: Object, dropped: Fields, kept: Fields) -> Object:
    """A custom object's emptied map stays. Kubernetes makes it null there too, which most schemas then refuse."""
    pruned: Object = prune(shape_of(version.schema), obj, dropped, _ALWAYS_KEPT | kept, nulls=not version.definition)
    return pruned


def _converted(source: Resource, target: Resource, obj: Object) -> Object:
    return obj if source is target else codec.convert(source, target, source.schema.decode(obj)[0])

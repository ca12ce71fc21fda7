"""Keeps `managedFields` through every write. It runs before admission, so what a plugin adds belongs to nobody."""

import contextlib
from functools import cache

from resources.machinery import meta
from resources.machinery.gates import Gate
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind
from resources.registry import codec
from resources.registry.call import Call
from resources.registry.resource import Resource
from resources.schema.base import WrongShape
from resources.schema.builtin import for_kind
from resources.schema.ownership import fields, managers
from resources.schema.ownership.compare import Difference, compare, stated
from resources.schema.ownership.fields import Fields
from resources.schema.ownership.managers import UPDATE, Claim, Claims, Manager
from resources.schema.ownership.shapes import shape_of

ENTRIES = "managedFields"
_NOBODYS_METADATA = frozenset(
    {"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", ENTRIES}
)


def ownable(obj: Object) -> Object:
    """The object without the fields that no manager can own. It shares the rest."""
    rest = {name: value for name, value in obj.items() if name not in ("apiVersion", "kind")}
    metadata = obj.get("metadata") or {}
    rest["metadata"] = {name: metadata[name] for name in metadata.keys() - _NOBODYS_METADATA}
    return rest


@cache
def _blank(kind: GroupVersionKind) -> Object:
    return for_kind(kind).normalize({"metadata": {}})


def blank(resource: Resource) -> Object:
    """What a create starts from: for a built-in kind, the fields that are written even when empty. Do not change it."""
    return {"metadata": {}} if resource.definition else _blank(resource.kind)


@cache
def _reset(paths: tuple[str, ...]) -> Fields:
    return fields.of_paths(paths)


def writable(call: Call, some: Fields) -> Fields:
    """A manager cannot own, or take from others, the fields that its route cannot change."""
    paths = call.strategy.options.reset_fields
    return fields.without_subtrees(some, _reset(paths)) if paths else some


def _equivalent(call: Call, api_version: str) -> Resource | None:
    if api_version == call.resource.api_version:
        return call.resource
    versions = call.context.catalog.equivalents(call.resource.name)
    return next((each for each in versions if each.api_version == api_version), None)


def version_named(call: Call, api_version: str) -> Resource | None:
    """The resource whose fields a claim names: the call's own where versions name them alike, None if it is gone."""
    resource, other = call.resource, _equivalent(call, api_version)
    alike = resource.definition and not (resource.conversion and resource.conversion.is_remote)
    return resource if other and alike else other


def fitted(call: Call, claims: Claims) -> Claims:
    """Whoever owned a part of a field that is now atomic owns that field."""
    result = dict(claims)
    for manager, claim in claims.items():
        if version := _equivalent(call, claim.api_version):
            owned = shape_of(version.schema).fit(claim.fields)
            if owned is not claim.fields:
                result[manager] = claim._replace(fields=owned)
    return result


class Differences:
    """What a write changes, in the version of each manager that asks."""

    def __init__(self, call: Call, old: Object, new: Object) -> None:
        self._call, self._old, self._new = call, old, new
        self.own = self._compare(call.resource, old, new)
        self._by_version: dict[str, Difference | None] = {call.resource.api_version: self.own}

    def __call__(self, api_version: str) -> Difference | None:
        if api_version not in self._by_version:
            self._by_version[api_version] = self._in_other_version(api_version)
        return self._by_version[api_version]

    def _in_other_version(self, api_version: str) -> Difference | None:
        resource = self._call.resource
        if (other := version_named(self._call, api_version)) is None:
            return None
        if other is resource:
            return self.own
        try:
            objects = [resource.schema.decode(obj)[0] for obj in (self._old, self._new)]
        except WrongShape:  # for the verb to refuse
            return self.own
        for obj in objects:
            resource.strategy.default(obj)
        return self._compare(other, *(codec.convert(resource, other, obj) for obj in objects))

    def _compare(self, resource: Resource, old: Object, new: Object) -> Difference:
        changed, removed = compare(shape_of(resource.schema), ownable(old), ownable(new))
        return Difference(writable(self._call, changed), writable(self._call, removed))


def manager_of(call: Call, operation: str, name: str = "") -> Manager:
    subresource = call.subresource.name if call.subresource else ""
    version = call.resource.api_version if operation == UPDATE else ""
    return Manager(name or call.options.field_manager or call.context.default_manager, operation, subresource, version)


def time_of(call: Call) -> str | None:
    """Kubernetes records no time for a write through the scale, which puts its entry first."""
    return None if call.projection else meta.timestamp()


def stored_claims(obj: Object) -> Claims:
    return managers.read_claims(obj["metadata"].get(ENTRIES, ()), trusted=True)


def set_claims(call: Call, obj: Object, claims: Claims) -> None:
    """Kubernetes orders the list items of a built-in kind by value, and those of a custom one as text."""
    entries = managers.write_claims(claims)
    for entry in entries:
        entry["fieldsV1"] = fields.ordered(entry["fieldsV1"], by_value=call.resource.definition is None)
    meta.put(obj["metadata"], ENTRIES, entries or None)


def claim_changes(call: Call, claims: Claims, manager: Manager, old: Object, new: Object) -> Claims:
    differences = Differences(call, old, new)
    claims = managers.give_up(claims, differences)
    if changed := differences.own.changed:
        owned = fields.union(claims[manager].fields, changed) if manager in claims else changed
        claims[manager] = Claim(owned, call.resource.api_version, time_of(call))
        managers.cap_updaters(claims)
    return claims


def record_update(call: Call, obj: Object, old: Object | None) -> None:
    """For any write but an apply. An object whose entries were cleared gets none until somebody applies."""
    if not call.context.plane.gates.enabled(Gate.SERVER_SIDE_APPLY):
        obj["metadata"].pop(ENTRIES, None)
        return
    claims = _starting_claims(call, obj["metadata"].get(ENTRIES), old)
    if old and call.projection:
        claims = _pass_on(call, claims, old, obj)
    elif claims or old is None:
        claims = claim_changes(call, claims, manager_of(call, UPDATE), old or blank(call.resource), obj)
    set_claims(call, obj, claims)


def _pass_on(call: Call, claims: Claims, old: Object, new: Object) -> Claims:
    """A write through a view takes over only a field that had an owner, and only if the view still shows it."""
    rest = managers.give_up(claims, Differences(call, old, new))
    if rest == claims or not _shown(call, new):
        return rest
    return claim_changes(call, claims, manager_of(call, UPDATE), old, new)


def _shown(call: Call, obj: Object) -> Fields:
    """The fields of the object that the call's view of it states. A Scale leaves out replicas that are 0."""
    assert call.projection
    return stated(shape_of(call.resource.schema), call.projection.stands_for(call.view(obj)))


def with_earlier_owner(call: Call, claims: Claims, live: Object) -> Claims:
    """If nobody owns any of what an apply can see, a stand-in gets it all, so that it is not overwritten unnoticed."""
    if claims and not call.projection:
        return claims
    earlier = manager_of(call, UPDATE, "before-first-apply")
    if not call.projection:
        return claim_changes(call, claims, earlier, blank(call.resource), live)
    shown = {} if call.resource.definition else _shown(call, live)  # Kubernetes has no stand-in for a custom scale.
    if not shown or any(fields.intersection(claim.fields, shown) for claim in claims.values()):
        return claims
    return claims | {earlier: Claim(shown, call.resource.api_version, None)}


def _starting_claims(call: Call, sent: list[Object] | None, old: Object | None) -> Claims:
    """A client may rewrite the entries, or clear them with one empty entry. Most send them back, or leave them out."""
    if sent and not call.subresource and (old is None or sent != old["metadata"].get(ENTRIES)):
        if sent == [{}]:
            return {}
        with contextlib.suppress(ValueError):
            return fitted(call, managers.read_claims(sent, trusted=False))
    claims = stored_claims(old) if old else {}
    return fitted(call, claims) if call.resource.definition else claims  # a built-in schema never changes


def check_after_admission(call: Call, obj: Object, before: list[Object] | None) -> None:
    """Stored entries are trusted, so a plugin may change them only into others that can be read."""
    if (entries := obj["metadata"].get(ENTRIES)) and entries != before:
        try:
            set_claims(call, obj, managers.read_claims(entries, trusted=False))
        except ValueError as error:
            meta.put(obj["metadata"], ENTRIES, before)
            call.context.warn(f"admission's change to metadata.managedFields was undone: {error}")


def keep_times_if_unchanged(obj: Object, old: Object) -> None:
    """A write that would only move the time of an entry, or reorder its fields, changes nothing."""
    entries, previous = obj["metadata"].get(ENTRIES), old["metadata"].get(ENTRIES)
    if entries and entries == previous:
        obj["metadata"][ENTRIES] = previous
    elif entries and previous and ownable(obj) == ownable(old):
        now, before = ({who: claim[:2] for who, claim in stored_claims(each).items()} for each in (obj, old))
        if now == before:
            obj["metadata"][ENTRIES] = previous

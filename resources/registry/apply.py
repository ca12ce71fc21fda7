"""Server-side apply: merge a manager's configuration into the object, and drop what it no longer states."""

from itertools import groupby
from operator import itemgetter

import orjson

from resources.machinery import meta
from resources.machinery.documents import Document, read_json
from resources.machinery.errors import MOST_CAUSES, BadRequest, Conflict, NotFound, StatusError
from resources.machinery.meta import Object
from resources.machinery.validation import ANNOTATION_BYTES
from resources.registry import decoding, ownership
from resources.registry.access import Access
from resources.registry.call import Call, Stored
from resources.registry.create import create_object
from resources.registry.ownership import ENTRIES, ownable
from resources.registry.pruning import without_dropped
from resources.registry.update import Updated, check_uid, update_object
from resources.schema.base import WrongShape
from resources.schema.ownership import fields, managers
from resources.schema.ownership.compare import compare, stated
from resources.schema.ownership.fields import Fields
from resources.schema.ownership.managers import APPLY, Claim, Claims, Manager
from resources.schema.ownership.merge import merge
from resources.schema.ownership.shapes import Shape, shape_of

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_KUBECTL = "kubectl"
_CONFLICTS_NAMED = 20


def apply(call: Call, document: Document, stored: Stored | None) -> Updated:
    config = _configuration(call, document)
    if stored is None and call.subresource:
        raise NotFound.of(call.resource.name, call.key.name)
    if stored is None:
        call.context.require(Access.to("create", call.resource.name, call.key))
        live = ownership.blank(call.resource)
    else:
        live = stored.object
    try:
        merged, claims = (_apply_to_view if call.projection else _apply)(call, live, config)
    except WrongShape as error:
        raise BadRequest(f"the configuration cannot be applied: {error}") from None
    view = decoding.decode(call, Document(merged, document.duplicates), applied=True)
    if call.options.field_manager == _KUBECTL and not call.projection:
        _refresh_last_applied(view, config)
    if stored is None:
        check_uid(call, view, None)
        ownership.set_claims(call, view, claims)
        return Updated(create_object(call, view), created=True)
    return Updated(update_object(call, view, stored, claims))


def _configuration(call: Call, document: Document) -> Object:
    config, kind = document.value, call.kind
    if not isinstance(config, dict) or not isinstance(config.get("metadata") or {}, dict):
        raise BadRequest("an applied configuration must be an object, and so must its metadata")
    if (config.get("apiVersion"), config.get("kind")) != (kind.api_version, kind.kind):
        raise BadRequest(f"an applied configuration must have apiVersion {kind.api_version} and kind {kind.kind}")
    if meta.dig(config, "metadata", ENTRIES) is not None:
        raise BadRequest("metadata.managedFields must be nil in an applied configuration")
    return config


def _apply(call: Call, live: Object, config: Object) -> tuple[Object, Claims]:
    shape, manager = shape_of(call.resource.schema), ownership.manager_of(call, APPLY)
    claimed = stated(shape, ownable(config))
    if claimed.get("f:metadata") == {}:
        del claimed["f:metadata"]
    claimed = ownership.writable(call, claimed)
    claims = ownership.fitted(call, ownership.stored_claims(live))
    if claimed and "uid" in live["metadata"]:
        claims = ownership.with_earlier_owner(call, claims, live)
    previous = claims.pop(manager, None)
    if call.options.predecessor and (inherited := claims.pop(manager._replace(name=call.options.predecessor), None)):
        previous = inherited._replace(fields=fields.union(inherited.fields, previous.fields if previous else {}))

    metadata = {name: value for name, value in live["metadata"].items() if name != ENTRIES}
    merged = merge(shape, live | {"metadata": metadata}, config)
    claim = Claim(claimed, call.resource.api_version, None)
    remaining = [claim, *claims.values()]
    if previous:
        whole, merged = merged, without_dropped(call, merged, previous, remaining)
        # Merging again restores the unknown fields that a conversion drops, which must still be refused, and lets a
        # stated null replace a custom object's map that is now empty.
        if merged is not whole and (call.resource.definition or previous.api_version != claim.api_version):
            merged = merge(shape, merged, config)
    differences = ownership.Differences(call, live, merged)
    # An empty list claims nothing, so the apply that empties one also removes it. A repeat must not bring it back.
    repeats = (previous.fields if previous else {}) == claimed and "uid" in metadata
    if repeats and (hollow := fields.difference(differences.own.changed, claimed)):
        merged = without_dropped(call, merged, claim._replace(fields=hollow), remaining)
        differences = ownership.Differences(call, live, merged)

    if not call.options.force:
        _refuse_conflicts(call, shape, live, dict(managers.conflicts(claims, manager, differences)))
    claims = managers.give_up(claims, differences)
    changed = not meta.same(ownable(live), ownable(merged))
    time = ownership.time_of(call) if changed else previous.time if previous else None
    claims[manager] = claim._replace(time=time)
    return merged, claims


def _apply_to_view(call: Call, live: Object, config: Object) -> tuple[Object, Claims]:
    """What a view states is applied to the fields of the object that it stands for."""
    assert call.projection
    merged, claims = _apply(call, live, call.projection.stands_for(config))
    return merge(shape_of(call.schema), call.view(merged), config), claims


def _refuse_conflicts(call: Call, shape: Shape, live: Object, found: dict[Manager, Fields]) -> None:
    excused = _applied_client_side(shape, live) if call.options.field_manager == _KUBECTL else {}
    listed = [
        (manager, path)
        for manager in sorted(found)
        if not (call.options.force_own and manager.name in (call.options.field_manager, call.options.predecessor))
        for path in fields.paths(fields.difference(found[manager], excused))
    ]
    if not listed:
        return
    causes = [
        {"reason": "FieldManagerConflict", "message": f"conflict with {manager}", "field": path}
        for manager, path in listed[:MOST_CAUSES]
    ]
    if len(listed) == 1:
        raise Conflict(f"Apply failed with 1 conflict: {causes[0]['message']}: {listed[0][1]}", {"causes": causes})
    named = "\n".join(
        f"conflicts with {manager}:" + "".join(f"\n- {path}" for _, path in own)
        for manager, own in groupby(listed[:_CONFLICTS_NAMED], itemgetter(0))
    )
    raise Conflict(f"Apply failed with {len(listed)} conflicts: {named}", {"causes": causes})


def _applied_client_side(shape: Shape, live: Object) -> Fields:
    """The fields that still have the values of kubectl's last client-side apply. It may take those over."""
    try:
        last = read_json(meta.annotations(live).get(LAST_APPLIED, "").encode()).value
    except StatusError:
        return {}
    if not isinstance(last, dict) or not isinstance(last.get("metadata", {}), dict):
        return {}
    changed, removed = compare(shape, ownable(last), ownable(live))
    return fields.difference(stated(shape, ownable(last)), fields.union(changed, removed))


def _refresh_last_applied(obj: Object, config: Object) -> None:
    """So that kubectl can go back to client-side apply."""
    annotations = meta.annotations(obj)
    if not annotations.get(LAST_APPLIED):
        return
    recorded = meta.clone(config)
    (meta.dig(recorded, "metadata", "annotations") or {}).pop(LAST_APPLIED, None)
    annotations[LAST_APPLIED] = orjson.dumps(recorded, option=orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE).decode()
    if sum(len(key.encode()) + len(text.encode()) for key, text in annotations.items()) > ANNOTATION_BYTES:
        del annotations[LAST_APPLIED]

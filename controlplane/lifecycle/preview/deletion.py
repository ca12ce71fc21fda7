"""The preview of a delete: whether it would be refused, and what would become of each object."""

from collections import Counter
from dataclasses import replace

from controlplane.lifecycle.preview.audience import DEFAULT_LIMIT, Audience, described
from controlplane.lifecycle.preview.rehearsal import Effect, Outcome, Rehearsal
from controlplane.lifecycle.preview.working_set import Copy, WorkingSet
from controlplane.lifecycle.review import Review
from controlplane.lifecycle.targets import Target
from resources.client import Client
from resources.machinery.errors import NotFound, StatusError
from resources.machinery.meta import Object
from resources.registry.context import Context
from resources.registry.options import DeleteOptions, Propagation
from resources.storage.history import FLEETING
from resources.storage.query import Query


def preview(
    context: Context,
    target: Target,
    propagation: str | None = None,
    limit: int = DEFAULT_LIMIT,
    review: Review | None = None,
) -> Object:
    """With no propagation, the object's finalizers or its kind decide, as for a delete that names none."""
    context.require(target.access("get"))
    client = Client.of(context)
    working_set = WorkingSet(client)
    found = working_set.select(Query(target.resource.storage_name, *target.key))
    if not found:
        raise NotFound.of(target.resource.name, target.key.name)
    options = DeleteOptions(propagation_policy=Propagation(propagation)) if propagation else DeleteOptions()
    rehearsal = Rehearsal(client, working_set)
    rehearsal.play(found[0], options)
    if review:
        lasting = (each for each in rehearsal.effects.items() if each[0].resource.storage_name not in FLEETING)
        review.note(target, propagation, sorted((copy.uid, effect.outcome) for copy, effect in lasting))
    audience = Audience(context, limit)
    groups: dict[Outcome, dict[Copy, Effect]] = {outcome: {} for outcome in Outcome}
    for copy, effect in rehearsal.effects.items():
        groups[effect.outcome][copy] = effect
    return {
        "target": target.reference,
        "refusal": described(_refusal(client, target, options)),
        "certain": rehearsal.certain,
        "outcomes": [_summary(outcome, effects, audience, limit) for outcome, effects in groups.items() if effects],
    }


def _refusal(client: Client, target: Target, options: DeleteOptions) -> StatusError | None:
    try:
        client.delete(target.resource.name, target.key, replace(options, dry_run=("All",)))
    except StatusError as error:
        return error
    return None


def _summary(outcome: Outcome, effects: dict[Copy, Effect], audience: Audience, limit: int) -> Object:
    readable = list(filter(audience.may_read, effects))
    kinds = Counter((copy.resource.api_version, copy.resource.kind.kind) for copy in readable)
    return {
        "outcome": outcome.value,
        "count": len(effects),
        "hidden": len(effects) - len(readable),
        "kinds": [{"apiVersion": version, "kind": kind, "count": count} for (version, kind), count in kinds.items()],
        "objects": [_entry(copy, effects[copy], audience) for copy in readable[:limit]],
    }


def _entry(copy: Copy, effect: Effect, audience: Audience) -> Object:
    cause = effect.cause.target.reference if effect.cause and audience.may_read(effect.cause) else None
    reasons = [
        {"type": each.type, "message": each.message, **audience.listing(each.objects)} for each in effect.reasons
    ]
    return copy.target.reference | {"cause": cause, "reasons": reasons}

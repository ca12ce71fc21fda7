"""Delete an object: at once, or by marking it and leaving the rest to its grace period and its finalizers."""

from datetime import datetime, timedelta
from typing import NamedTuple

from resources.deletion.propagation import begin_deletion
from resources.machinery import meta
from resources.machinery.errors import Conflict, StatusError, about, success
from resources.machinery.field import unquoted
from resources.machinery.meta import Object
from resources.registry.call import Call, Stored
from resources.registry.context import Context, Operation
from resources.registry.execution import execute_each, refusals_among
from resources.registry.list import Page
from resources.registry.options import DeleteOptions
from resources.registry.resource import Resource
from resources.registry.strategy import Strategy
from resources.storage.rows import Row
from resources.storage.transaction import Transaction

_LONGEST_GRACE_SECONDS = 200 * 365 * 86_400  # keeps the timestamp within the calendar


class Deleted(NamedTuple):
    object: Object
    gone: bool

    def reply(self, resource: Resource) -> Object:
        if not self.gone or resource.strategy.options.return_deleted_object:
            return self.object
        metadata = self.object["metadata"]
        return success(about(resource.name, metadata["name"], uid=metadata["uid"]))


def delete(call: Call, options: DeleteOptions) -> Deleted:
    deleted = delete_object(call, call.load(), options)
    for warning in call.resource.strategy.warnings_on_delete(options):
        if warning not in call.context.warnings:  # once for a whole collection
            call.context.warn(warning)
    return deleted


def delete_object(call: Call, stored: Stored, options: DeleteOptions, *, admitted: bool = False) -> Deleted:
    """`admitted` says that the deletion is part of another write, which has passed admission."""
    strategy, old = call.resource.strategy, stored.object
    check_preconditions(call, old, options)
    grace = _grace_period(strategy, old, options.grace_period_seconds)
    running = old["metadata"].get("deletionGracePeriodSeconds")
    if running and (grace is None or grace >= running):
        return Deleted(old, gone=False)

    if not admitted:
        attributes = call.attributes(Operation.DELETE, {}, old, options)
        call.admit(attributes)
        call.validate(attributes)

    obj = meta.clone(old)
    held = begin_deletion(strategy, obj, options, records_policy=call.context.plane.collects_garbage)
    if held or grace is not None:
        _mark(strategy, obj["metadata"], grace or 0)
        stored = call.save(obj, stored)
    if held or grace:
        return Deleted(obj, gone=False)
    call.remove(stored)
    return Deleted(stored.object, gone=True)


def delete_collection(context: Context, resource: Resource, page: Page, options: DeleteOptions) -> None:
    """Delete what a list found. Every item gets its turn, and then the first refusal is raised."""

    def delete_item(row: Row, transaction: Transaction) -> None:
        delete(Call(context, transaction, resource, row.key), options)

    context.check_deadline()
    context.outlives_client = True
    refusals: list[StatusError] = []
    for rows in page.chunks:
        outcomes = execute_each(context, rows, delete_item, reads=lambda row: row[:2], dry_run=bool(options.dry_run))
        refusals = refusals or refusals_among(outcomes)
    if refusals:
        raise refusals[0]


def check_preconditions(call: Call, obj: Object, options: DeleteOptions) -> None:
    for name, title, wanted, cause in (
        ("uid", "UID", options.uid, "deleted and then recreated"),
        ("resourceVersion", "ResourceVersion", options.resource_version, "modified"),
    ):
        if wanted is not None and wanted != (found := obj["metadata"].get(name)):
            why = (
                f"the {title} in the precondition ({unquoted(wanted)}) does not match"
                f" the {title} in record ({found}). The object might have been {cause}"
            )
            raise Conflict.of(call.resource.kind, call.key.name, why)


def _grace_period(strategy: Strategy, obj: Object, requested: int | None) -> int | None:
    if requested is not None and requested < 0:
        requested = 1
    if meta.is_terminating(obj):  # only an explicit request can shorten a period that is running
        return requested if obj["metadata"].get("deletionGracePeriodSeconds") else None
    return strategy.grace_period(obj, requested)


def _mark(strategy: Strategy, metadata: Object, grace: int) -> None:
    """`deletionTimestamp` is when the grace period ends."""
    began = now = meta.now()
    if "deletionTimestamp" in metadata:
        if not metadata.get("deletionGracePeriodSeconds"):
            return
        began = deletion_began(metadata)
        if began + _span(grace) < now:  # the shorter period is already over
            began, grace = now - _span(min(grace, 1)), min(grace, 1)
    elif metadata.get("generation") and strategy.options.records_grace_period:
        metadata["generation"] += 1
    metadata["deletionTimestamp"] = meta.timestamp(began + _span(grace))
    if strategy.options.records_grace_period:
        metadata["deletionGracePeriodSeconds"] = grace


def deletion_began(metadata: Object) -> datetime:
    """For an object that is terminating."""
    return meta.parse_timestamp(metadata["deletionTimestamp"]) - _span(metadata.get("deletionGracePeriodSeconds") or 0)


def _span(seconds: int) -> timedelta:
    return timedelta(seconds=min(seconds, _LONGEST_GRACE_SECONDS))

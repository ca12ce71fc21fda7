"""Gives a staged definition its names, by the naming controller's rule and in the transaction that writes it."""

from dataclasses import replace

from controlplane.context import plane_of
from controlplane.controllers.definitions import leftovers, naming
from controlplane.controllers.definitions.naming import STORED, Claim, Outline
from resources.machinery.conditions import find_condition
from resources.machinery.documents import Document
from resources.machinery.errors import Conflict
from resources.machinery.meta import Object
from resources.machinery.names import ObjectKey
from resources.registry.call import Call
from resources.registry.options import PatchType, WriteOptions
from resources.registry.patch import patch
from resources.registry.resource import Resource
from resources.storage.query import Query, none_of


class Establisher:
    """It serves one transaction."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, Outline]] = {}

    def establish(self, call: Call) -> tuple[Resource, ...]:
        """The resources of the definition that the call has written. Raises Conflict if a name is another's."""
        name = call.key.name
        outline, outlines = Outline.of(call.load().object), self._group(call)
        status = naming.status_for(outline, _taken([each for each in outlines.values() if each.name != name]))
        accepted = find_condition({"status": status}, "NamesAccepted")
        if accepted and accepted["status"] != "True":
            raise Conflict.of(call.resource.name, name, f"its names are not accepted: {accepted['message']}")
        if naming.is_new(outline) and leftovers.is_custom(name) and not call.transaction.holds(none_of(Query(name))):
            raise Conflict.of(call.resource.name, name, "the objects of an earlier definition are still being removed")
        if status != outline.status:
            _grant(call, outline, status)
        stored = call.load()
        outlines[name] = Outline.of(stored.object)
        return plane_of(call.context).custom_kinds.staged(stored.row)

    def _group(self, call: Call) -> dict[str, Outline]:
        group = naming.group_of(call.key.name)
        if group not in self._groups:
            names = (name for _, name in call.transaction.paths(Query(STORED)) if naming.group_of(name) == group)
            others = (replace(call, key=ObjectKey("", name)).find() for name in names if name != call.key.name)
            self._groups[group] = {each.row.key.name: Outline.of(each.object) for each in others if each}
        return self._groups[group]


def _taken(rivals: list[Outline]) -> set[Claim]:
    """What they hold, and what the controller is about to give to those that still wait for it."""
    taken = {claim for rival in rivals for claim in rival.claims}
    for rival in sorted((each for each in rivals if not each.settled), key=naming.seniority):
        taken |= naming.claims_of(naming.status_for(rival, taken)["acceptedNames"])
    return taken


def _grant(call: Call, outline: Outline, status: Object) -> None:
    body, guards = naming.grant(outline, status)
    if not all(map(call.transaction.holds, guards)):
        raise Conflict.of(call.resource.name, outline.name, "one of its names has just been given to another")
    context = plane_of(call.context).system_client(naming.NAME).new_context()
    context.cause = call.context.request_id
    options, part = WriteOptions(dry_run=call.options.dry_run), call.resource.subresources["status"]
    patch(replace(call, context=context, subresource=part, options=options), PatchType.MERGE, Document(body, []))

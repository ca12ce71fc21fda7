"""Grants each definition the names that no other in its group holds, and establishes it in the same write.

A key is a group. One key never runs twice at once, so two rivals cannot both be granted a name, and any change to the
group gives those that wait another turn. A definition is read again only when its revision has moved.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from controlplane.controllers.definitions import leftovers
from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.kinds.apiextensions.strategy import held_names
from resources.machinery import meta
from resources.machinery.conditions import find_condition, set_condition
from resources.machinery.errors import NotFound, StatusError
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, ObjectKey
from resources.storage import reads
from resources.storage.query import Guard, Query, any_of, none_of
from resources.storage.rows import Change

STORED = CUSTOM_RESOURCE_DEFINITIONS.group_resource
APPROVAL = "api-approved.kubernetes.io"
APPROVAL_CONDITION = "KubernetesAPIApprovalPolicyConformant"
# Each field's pool of names, and the reason for a conflict. Of several conflicts, the last is reported.
NAME_FIELDS = {
    "plural": ("resource", "PluralConflict"),
    "singular": ("resource", "SingularConflict"),
    "shortNames": ("resource", "ShortNamesConflict"),
    "kind": ("kind", "KindConflict"),
    "listKind": ("kind", "ListKindConflict"),
}

Claim = tuple[str, str]  # a pool, and a name in it


class Outline(NamedTuple):
    """The little of a definition that naming needs."""

    name: str
    revision: int
    created: str
    approval: str
    wanted: Object
    status: Object
    claims: frozenset[Claim]
    settled: bool = False  # nothing that happens to the others can change its status

    @classmethod
    def of(cls, definition: Object) -> "Outline":
        metadata, status = definition["metadata"], definition.get("status", {})
        accepted = status.get("acceptedNames", {})
        outline = cls(
            name=metadata["name"],
            revision=int(metadata.get("resourceVersion", 0)),  # a staged one has none yet
            created=metadata["creationTimestamp"],
            approval=meta.annotations(definition).get(APPROVAL, ""),
            wanted=definition["spec"]["names"],
            status={"acceptedNames": accepted, "conditions": status.get("conditions") or []},
            claims=claims_of(accepted),
        )
        return outline._replace(settled=status_for(outline, set()) == outline.status)


NAME = "crd-naming"
Groups = dict[str, dict[str, Outline]]  # by API group and name, kept from one run to the next


def group_of(name: str) -> str:
    return name.partition(".")[2]


def claims_of(names: Object) -> frozenset[Claim]:
    return frozenset(claim for field in NAME_FIELDS for claim in _claims(names, field))


def _claims(names: Object, field: str) -> set[Claim]:
    value = names.get(field) or []
    return {(NAME_FIELDS[field][0], name) for name in ([value] if isinstance(value, str) else value)}


def status_for(outline: Outline, taken: set[Claim]) -> Object:
    """A field whose names are taken keeps what it was granted before. Once established, always established."""
    draft: Object = {"status": meta.clone(outline.status)}
    accepted, conflict = draft["status"]["acceptedNames"], None
    for field, (_, reason) in NAME_FIELDS.items():
        if lost := (_claims(outline.wanted, field) - _claims(accepted, field)) & taken:
            conflict = reason, f"already in use in this group: {', '.join(show(name) for _, name in sorted(lost))}"
        else:
            meta.put(accepted, field, outline.wanted.get(field))
    meta.put(accepted, "categories", outline.wanted.get("categories"))

    set_condition(draft, "NamesAccepted", not conflict, *(conflict or ("NoConflicts", "every name is free")))
    if dig(find_condition(draft, "Established"), "status") != "True":
        if conflict:
            set_condition(draft, "Established", False, "NotAccepted", "the kind is served once it has all its names")
        else:
            set_condition(draft, "Established", True, "InitialNamesAccepted", "the kind is served")
    if f".{group_of(outline.name)}".endswith((".k8s.io", ".kubernetes.io")):
        set_condition(draft, APPROVAL_CONDITION, *_approval(outline.approval))
    status: Object = draft["status"]
    return status


def _approval(text: str) -> tuple[bool, str, str]:
    if not text:
        return False, "MissingAnnotation", f"a group of the Kubernetes project needs the annotation {APPROVAL}"
    if text.startswith("unapproved"):
        return False, "UnapprovedAnnotation", f"the annotation {APPROVAL} says {show(text)}"
    if "://" in text:
        return True, "ApprovedAnnotation", f"the approval is at {show(text)}"
    return False, "InvalidAnnotation", f'the annotation {APPROVAL} must be a URL, or start with "unapproved"'


def reconcile(client: Client, key: ObjectKey, groups: Groups | None = None) -> None:
    outlines, refusals = _outlines(client, key.name, {} if groups is None else groups), []
    taken = {claim for outline in outlines.values() for claim in outline.claims}
    for outline in sorted((each for each in outlines.values() if not each.settled), key=seniority):
        if (status := status_for(outline, taken)) == outline.status:
            continue
        try:
            outlines[outline.name] = granted = Outline.of(_write(client, outline, status))
            taken |= granted.claims  # what it gave up is free in the run that this write brings
        except NotFound:
            continue
        except StatusError as error:  # the others still get their turn
            refusals.append(error)
    if refusals:
        raise refusals[0]


def seniority(outline: Outline) -> tuple[str, int]:
    return outline.created, outline.revision


def _outlines(client: Client, group: str, groups: Groups) -> dict[str, Outline]:
    known, present = groups.pop(group, {}), {}
    for name, revision in reads.revisions(client.store, STORED).items():
        if name in known and known[name].revision == revision:
            present[name] = known[name]
        elif group_of(name) == group and (
            found := client.get_or_none(CUSTOM_RESOURCE_DEFINITIONS, ObjectKey("", name))
        ):
            present[name] = Outline.of(found)
    if present:
        groups[group] = present
    return present


def is_new(outline: Outline) -> bool:
    return not dig(outline.status, "acceptedNames", "plural") and not find_condition(outline._asdict(), "NamesAccepted")


def grant(outline: Outline, status: Object) -> tuple[Object, list[Guard]]:
    """The merge patch that gives a definition this status, and the guards that no rival has the names it gains."""
    group, before, after = group_of(outline.name), outline.status["acceptedNames"], status["acceptedNames"]
    names = dict.fromkeys(before) | after
    patch = {"metadata": {"resourceVersion": str(outline.revision)}, "status": status | {"acceptedNames": names}}
    gained = held_names(group, after) - held_names(group, before)
    return patch, [none_of(Query(STORED, terms=(term,))) for term in gained]


def _write(client: Client, outline: Outline, status: Object) -> Object:
    if is_new(outline):
        # It has never been served, so objects older than itself belong to an earlier definition of its name.
        unchanged = any_of(Query(STORED, "", outline.name, revision=outline.revision))
        leftovers.discard(client, outline.name, unchanged, meta.parse_timestamp(outline.created).timestamp() + 1)
    key, (patch, guards) = ObjectKey("", outline.name), grant(outline, status)
    return client.patch(CUSTOM_RESOURCE_DEFINITIONS, key, patch, subresource="status", guards=guards)


def keys_for_change(client: Client, change: Change) -> Iterator[ObjectKey]:
    yield ObjectKey("", group_of(change.key.name))


def sweep(client: Client) -> set[ObjectKey]:
    return {ObjectKey("", group_of(key.name)) for _, key in client.keys(Query(STORED))}


def controller() -> Controller:
    watches = {CUSTOM_RESOURCE_DEFINITIONS: keys_for_change}
    return Controller(name=NAME, reconcile=partial(reconcile, groups={}), watches=watches, sweep=sweep)

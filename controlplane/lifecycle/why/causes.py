"""What holds one object. No message tells anything of another object that the caller may not read."""

from collections.abc import Iterator
from itertools import chain

from controlplane.context import plane_of
from controlplane.controllers import garbage_collector
from controlplane.controllers.ownership import Owners
from controlplane.lifecycle.why import commands
from controlplane.lifecycle.why.finalizers import WAIT, finalizer_causes
from controlplane.lifecycle.why.inquiry import Cause, Inquiry, Release, Subject, counted
from controlplane.models import FailingKey
from resources.deletion.containers import CONTAINERS, NAMESPACE, StoredKey, containers_of, contents_of
from resources.deletion.finalizers import BUILT_IN
from resources.deletion.owners import UNDECIDABLE, Fate, Owner, OwnerState, dependents_of, fate_of
from resources.kinds import budgets, protection
from resources.machinery import meta
from resources.machinery.conditions import find_condition
from resources.machinery.field import show
from resources.machinery.names import (
    EVENTS,
    NODES,
    POD_DISRUPTION_BUDGETS,
    PODS,
    ObjectKey,
)
from resources.registry.access import Access
from resources.storage.query import Query

_RETRIED = Release("Put right what the error names. The controller tries again by itself.")


def causes_of(inquiry: Inquiry, subject: Subject) -> Iterator[Cause]:
    yield from _failures(inquiry, subject)
    if protection.is_protected(subject.object):
        command = commands.kubectl("annotate", subject.target, f"{protection.ANNOTATION}-")
        message = f"the annotation {protection.ANNOTATION} stops every delete, the garbage collector's too"
        yield Cause("Protected", message, Release("Remove the annotation, which needs the verb protect.", command))
    if meta.is_terminating(subject.object):
        held = chain(_grace_period(inquiry, subject), finalizer_causes(inquiry, subject))
        yield next(held, Cause("Pending", "nothing holds it any longer", _delete(subject, "Delete it again.")))
        yield from held
        return
    yield from [*_containers(inquiry, subject), *_owners(inquiry, subject)] or _unasked(subject)
    if subject.stored_as == PODS.group_resource:
        yield from _eviction(inquiry, subject)


def _delete(subject: Subject, advice: str = "Delete it.") -> Release:
    return Release(advice, commands.kubectl("delete", subject.target))


def _unasked(subject: Subject) -> Iterator[Cause]:
    if not protection.is_protected(subject.object):
        yield Cause("NotDeleted", "no request to delete it has been accepted", _delete(subject))


def _grace_period(inquiry: Inquiry, subject: Subject) -> Iterator[Cause]:
    metadata = subject.object["metadata"]
    if not (seconds := metadata.get("deletionGracePeriodSeconds")):
        return
    end = metadata["deletionTimestamp"]
    message = f"its grace period of {seconds}s {'ended' if meta.parse_timestamp(end) < meta.now() else 'ends'} at {end}"
    if node := meta.dig(subject.object, "spec", "nodeName"):
        message += f", and the kubelet of node {show(node)} must confirm that it stopped{_node_trouble(inquiry, node)}"
    command = commands.kubectl("delete", subject.target, "--grace-period=0", "--force")
    yield Cause(
        "GracePeriod", message, Release("If you are sure that it no longer runs, confirm it yourself.", command)
    )


def _node_trouble(inquiry: Inquiry, name: str) -> str:
    if (target := inquiry.readable(NODES.group_resource, ObjectKey("", name))) is None:
        return ""
    if (node := inquiry.read(target)) is None:
        return ", but there is no such node"
    ready = meta.dig(find_condition(node.object, "Ready"), "status") == "True"
    return "" if ready else ", but no kubelet reports that node Ready"


def _containers(inquiry: Inquiry, subject: Subject) -> Iterator[Cause]:
    """The namespace and the definition whose deletion is to take it."""
    catalog = inquiry.context.catalog
    for resource, key in containers_of(catalog, StoredKey(subject.stored_as, subject.target.key)):
        if not inquiry.client.exists(Query(resource, *key, terminating=True)):
            continue
        first = contents_of(catalog, resource, key.name)[0]
        going = f"its {'namespace' if resource == NAMESPACE else 'definition'} is being deleted"
        if not inquiry.readable(resource, key):
            yield Cause("Pending", "it depends on another object", WAIT, hidden=1)
        elif first.resource not in (None, subject.stored_as) and inquiry.client.exists(first):
            yield Cause("Pending", f"{going}, and the {first.resource} go first", _delete(subject), [first])
        else:
            yield Cause("Pending", f"{going}, and is yet to delete it", _delete(subject))


def _owners(inquiry: Inquiry, subject: Subject) -> Iterator[Cause]:
    owners, references = Owners(inquiry.client), meta.owner_references(subject.object)
    named = [owners.named_by(reference, subject.target.key.namespace) for reference in references]
    if hidden := sum(
        1 for each in named if each and _is_served(inquiry, each) and not inquiry.readable(*each.stored_key)
    ):
        yield Cause("Owned", "it stays for as long as it has an owner", _delete(subject), hidden=hidden)
        return
    states = list(map(owners.state, named))
    collected = fate_of(subject.object, states) is Fate.DELETE
    for position, (reference, owner, state) in enumerate(zip(references, named, states, strict=True)):
        its_owner = f"its owner {reference['kind']} {show(reference['name'])}"
        if owner is None or state in UNDECIDABLE:
            fault = "has a namespace, unlike this object" if owner else "is of a kind that is not served"
            command = commands.remove_entry(subject.target, "ownerReferences", position, reference["uid"], "/uid")
            release = Release("Delete the object yourself, or remove the reference:", command)
            yield Cause("UnresolvedOwner", f"{its_owner} {fault}, so the garbage collector leaves it alone", release)
        elif collected:
            fault = "is gone" if state is OwnerState.ABSENT else "waits for it"
            yield Cause("OwnerGone", f"{its_owner} {fault}, and it is yet to be collected", _delete(subject))
            yield from _collector_failure(inquiry, owner)
        elif state is OwnerState.ORPHANING:
            yield Cause("Owned", f"{its_owner} is being deleted, and leaves its dependents behind", _delete(subject))
        elif state is OwnerState.PRESENT and (target := inquiry.readable(*owner.stored_key)):
            going = inquiry.client.exists(owner.query._replace(terminating=True))
            release = Release("Delete the owner, which may otherwise replace it.", commands.kubectl("delete", target))
            yield Cause("Owned", f"{its_owner} is still there", release, [owner.query] if going else ())


def _is_served(inquiry: Inquiry, owner: Owner) -> bool:
    return inquiry.context.catalog.for_storage(owner.resource) is not None


def _eviction(inquiry: Inquiry, pod: Subject) -> Iterator[Cause]:
    stored_as = POD_DISRUPTION_BUDGETS.group_resource
    found = inquiry.client.select(Query(stored_as, pod.target.key.namespace))
    covering = [each.object for each in found if budgets.covers(each.object, pod.object)]
    release = _delete(pod, "Make more of its pods ready, or loosen the budget. A plain delete asks no budget:")
    if hidden := sum(not inquiry.readable(stored_as, meta.key_of(budget)) for budget in covering):
        yield Cause("Budget", "a disruption budget has a say in its eviction", release, hidden=hidden)
    elif not (decision := budgets.decide(pod.object, covering)).allowed:
        yield Cause("Budget", f"an eviction would be refused: {decision.why}", release)


def _failures(inquiry: Inquiry, subject: Subject) -> Iterator[Cause]:
    key, stored_as = subject.target.key, subject.stored_as
    finalizing = {each.controller for each in BUILT_IN.values() if each.resource == stored_as}
    for row in inquiry.context.store.rows(FailingKey).filter(**key._asdict()).order_by("controller"):
        controller = plane_of(inquiry.context).controllers.get(row.controller)
        resource = controller.resource if controller else None
        if row.controller in finalizing and stored_as in CONTAINERS:
            contents = contents_of(inquiry.context.catalog, stored_as, key.name)
            yield _failure(row, shown=not inquiry.survey(contents).hidden)
        elif row.controller in finalizing or (resource and resource.group_resource == stored_as):
            # Such an error may name anything, so it is for those who could read it in an Event.
            events = Access.to("list", EVENTS, ObjectKey(key.namespace or "default", ""))
            yield _failure(row, shown=inquiry.context.allows(events))
    if meta.is_terminating(subject.object):
        yield from _collector_failure(inquiry, Owner.of(stored_as, subject.object))


def _collector_failure(inquiry: Inquiry, owner: Owner) -> Iterator[Cause]:
    key = garbage_collector.key_of(owner)
    for row in inquiry.context.store.rows(FailingKey).filter(controller=garbage_collector.NAME, **key._asdict()):
        yield _failure(row, shown=not inquiry.survey([dependents_of(owner.uid)]).hidden)


def _failure(row: FailingKey, *, shown: bool) -> Cause:
    error = row.last_error if shown else "an error that may name what you may not read"
    message = f"the controller {show(row.controller)} has failed {counted(row.failures, 'time')}, last with {error}"
    return Cause("ControllerFailing", message, _RETRIED)

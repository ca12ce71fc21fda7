"""Empties a deleted namespace, pods first, and then lets it go.

Admission refuses creates in a terminating namespace at commit, and the finalizer comes off under a guard that the
namespace is empty, so there is nothing to wait out. If someone forces the namespace out, what it held follows it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from admission.plugins.namespace_lifecycle import NamespaceLifecycle
from controlplane.context import plane_of
from controlplane.controllers.refusals import Refusals
from controlplane.workqueue.controller import Controller
from controlplane.workqueue.pacing import paced
from resources.client import Client, Found, ObjectRef
from resources.deletion.containers import NAMESPACE, contents_of
from resources.deletion.finalizers import NAMESPACE_CONTENTS
from resources.deletion.owners import OwnerState, state_of
from resources.machinery import meta
from resources.machinery.conditions import set_condition
from resources.machinery.meta import Object
from resources.machinery.names import NAMESPACES, PODS, ObjectKey
from resources.registry.execution import refusals_among
from resources.registry.options import DeleteOptions, Propagation
from resources.storage import history, inventory, scans
from resources.storage.query import Guard, Query, any_of, none_of
from resources.storage.rows import Change

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

MOST_LISTED = 20
GRACEFULLY = DeleteOptions(propagation_policy=Propagation.BACKGROUND)
AT_ONCE = DeleteOptions(propagation_policy=Propagation.BACKGROUND, grace_period_seconds=0)


def reconcile(client: Client, key: ObjectKey) -> None:
    namespace = client.get_or_none(NAMESPACES, key)
    if namespace is None:
        if _objects_need_a_namespace(plane_of(client)):
            _purge(client, key.name)
    elif meta.is_terminating(namespace):
        _finish(client.caused_by(client.deletion_of(NAMESPACES, key, namespace["metadata"]["uid"])), namespace)


def _finish(client: Client, namespace: Object) -> None:
    name, refusals = namespace["metadata"]["name"], Refusals()
    same_namespace = any_of(Query(NAMESPACE, "", name, uid=namespace["metadata"]["uid"]))
    for stage in contents_of(client.catalog, NAMESPACE, name):
        for targets in _to_delete(client, stage):
            refusals.add(client.delete_each(targets, GRACEFULLY, guards=[same_namespace]))
        if client.exists(stage):
            break

    pending = NAMESPACE_CONTENTS.pending(client.catalog, namespace, client.exists)
    _set_conditions(namespace, (found for stage in pending for found in client.scan(stage)), refusals)
    namespace = client.update(NAMESPACES, namespace, subresource="status")
    finalizers = meta.dig(namespace, "spec", "finalizers") or []
    if not pending and NAMESPACE_CONTENTS.name in finalizers:
        namespace["spec"]["finalizers"] = [each for each in finalizers if each != NAMESPACE_CONTENTS.name]
        client.update(NAMESPACES, namespace, subresource="finalize", guards=[none_of(Query(namespace=name))])
    refusals.raise_first()


def _to_delete(client: Client, stage: Query) -> Iterator[list[ObjectRef]]:
    # Whatever a foreground delete waits for is going anyway, and such objects may be waiting for each other.
    terminating = client.scan(stage._replace(terminating=True))
    waiting = ((resource, meta.key_of(obj)) for resource, obj, _ in terminating if state_of(obj) is OwnerState.WAITING)
    while targets := list(islice(waiting, scans.CHUNK_KEYS)):
        yield targets
    yield from client.scan_keys(stage._replace(terminating=False))


def _purge(client: Client, name: str) -> None:
    """Whoever forced the namespace out chose not to wait for finalizers or grace periods."""
    no_successor = none_of(Query(NAMESPACE, "", name))
    if not client.exists(Query(namespace=name)):
        return
    if removal := history.entry_at(client.store, history.last_removal(client.store, NAMESPACE, ObjectKey("", name))):
        client = client.caused_by(removal.row.deletion)  # so that a restore of the namespace finds them
    for stage in contents_of(client.catalog, NAMESPACE, name):
        refusals = Refusals()
        for targets in client.scan_keys(stage):
            refusals.add(refusals_among(client.each(targets, partial(_force_out, guard=no_successor))))
        refusals.raise_first()


def _force_out(client: Client, target: ObjectRef, guard: Guard) -> None:
    if not client.delete(*target, AT_ONCE, guards=[guard]).gone:
        client.patch(*target, {"metadata": {"finalizers": None}})


def _objects_need_a_namespace(plane: "ControlPlane") -> bool:
    """Without this plugin, objects may rightly be stored in a namespace that does not exist."""
    return any(isinstance(plugin, NamespaceLifecycle) for plugin in plane.admission.plugins)


def _set_conditions(namespace: Object, remaining: Iterable[Found], refusals: Refusals) -> None:
    resources, finalizers = Counter[str](), Counter[str]()
    for found in remaining:
        resources[found.resource.group_resource] += 1
        finalizers.update(meta.finalizers(found.object))
    # Kubernetes counts nothing as remaining while it waits for pods. Here the messages still name them.
    counted = PODS.group_resource not in resources
    rows = (
        ("NamespaceDeletionDiscoveryFailure", False, ("", "ResourcesDiscovered"), "Every resource is known"),
        ("NamespaceDeletionGroupVersionParsingFailure", False, ("", "ParsedGroupVersions"), "Every version is known"),
        (
            "NamespaceDeletionContentFailure",
            bool(refusals.count),
            ("ContentDeletionFailed", "ContentDeleted"),
            f"Deletes refused: {refusals.count}, such as: {refusals.first}"
            if refusals.count
            else "No delete was refused",
        ),
        (
            "NamespaceContentRemaining",
            counted and bool(resources),
            ("SomeResourcesRemain", "ContentRemoved"),
            f"Waiting for objects: {_tally(resources)}" if resources else "No object is left",
        ),
        (
            "NamespaceFinalizersRemaining",
            counted and bool(finalizers),
            ("SomeFinalizersRemain", "ContentHasNoFinalizers"),
            f"Waiting for finalizers: {_tally(finalizers)}" if finalizers else "No finalizer holds an object",
        ),
    )
    for kind, holds, (if_true, if_false), message in rows:
        set_condition(namespace, kind, holds, if_true if holds else if_false, message)


def _tally(counts: Counter[str]) -> str:
    listed = ", ".join(f"{name} ({counts[name]})" for name in sorted(counts)[:MOST_LISTED])
    return listed if len(counts) <= MOST_LISTED else f"{listed} and {len(counts) - MOST_LISTED} more"


def keys_for_change(client: Client, change: Change) -> Iterator[ObjectKey]:
    if not change.deletion:
        return
    if change.resource == NAMESPACE:
        yield change.key
    elif (name := change.key.namespace) and not client.exists(Query(NAMESPACE, "", name, terminating=False)):
        yield ObjectKey("", name)


def sweep(client: Client) -> Iterator[ObjectKey]:
    named = {key.name for _, key in client.keys(Query(NAMESPACE, terminating=True))} | inventory.namespaces(
        client.store
    )
    named.difference_update(key.name for _, key in client.keys(Query(NAMESPACE, terminating=False)))
    return (ObjectKey("", name) for name in named)


def controllers() -> list[Controller]:
    return [
        Controller(
            name=NAMESPACE_CONTENTS.controller, reconcile=paced(reconcile), watches_all=keys_for_change, sweep=sweep
        )
    ]

"""Plays a delete through in memory, by the rules in `resources.deletion`.

It first goes as far as the controllers can by themselves. Then it removes every object that is still held, which shows
what would follow later. An object is deleted once and goes once, so cycles end.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from typing import NamedTuple

from controlplane.controllers.namespaces import GRACEFULLY
from controlplane.controllers.ownership import extension_finalizers
from controlplane.lifecycle.preview.working_set import Copy, WorkingSet
from controlplane.simulation import nodes
from resources.client import Client
from resources.deletion.claims import claim_of
from resources.deletion.containers import NAMESPACE, contents_of
from resources.deletion.finalizers import FOREGROUND, ORPHAN, Finalizer, finalizers_of
from resources.deletion.owners import (
    Fate,
    OwnerState,
    break_cycle,
    collection_policy,
    dependents_of,
    disown,
    drop_references,
    fate_of,
    state_of,
)
from resources.deletion.propagation import begin_deletion
from resources.kinds.protection import is_protected
from resources.machinery import meta
from resources.machinery.field import show
from resources.machinery.names import (
    ENDPOINTS,
    PERSISTENT_VOLUME_CLAIMS,
    PERSISTENT_VOLUMES,
    SERVICES,
)
from resources.registry.options import DeleteOptions, Propagation
from resources.storage.query import Query

_CLAIMS, _VOLUMES = PERSISTENT_VOLUME_CLAIMS.group_resource, PERSISTENT_VOLUMES.group_resource
_PLAINLY = DeleteOptions()
_WITH_POLICY = {policy: DeleteOptions(propagation_policy=policy) for policy in Propagation}


class Outcome(StrEnum):
    DELETED = "Deleted"
    HELD = "Held"  # it stays Terminating
    DEFERRED = "Deferred"  # it is deleted only once a held object has gone
    ORPHANED = "Orphaned"
    KEPT = "Kept"


class Reason(NamedTuple):
    type: str
    message: str  # it names no other object, since the caller may not be allowed to read that
    objects: Sequence[Copy] = ()


@dataclass(slots=True)
class Effect:
    outcome: Outcome
    cause: Copy | None
    reasons: Sequence[Reason] = ()


class Rehearsal:
    def __init__(self, client: Client, working_set: WorkingSet) -> None:
        self.effects: dict[Copy, Effect] = {}  # each after its cause
        self.certain = True  # False if the order of the controllers' work, or an extension's clean-up, matters
        self._copies, self._catalog = working_set, client.catalog
        self._extension_finalizers = extension_finalizers(client)
        self._is_simulated = cache(partial(nodes.is_simulated, client))
        self._now = meta.timestamp()
        self._queue: deque[Copy] = deque()  # marked or gone, and yet to be acted on
        self._terminating: dict[Copy, None] = {}
        self._emptied: set[Query] = set()  # the stages of namespaces and definitions that have begun
        self._causes: defaultdict[Copy, set[str]] = defaultdict(set)  # the uids of what could delete each object
        self._met_foreground = self._met_orphan = self._holds_lifted = False

    def play(self, root: Copy, options: DeleteOptions) -> None:
        self._causes[root] = {root.uid, *(each["uid"] for each in meta.owner_references(root.object))}
        self._delete(root, options, None)
        self._settle()
        held = list(self._terminating)
        for copy in held:
            self.effects[copy].outcome, self.effects[copy].reasons = Outcome.HELD, list(self._holds(copy))
            if any(each.controller and not each.is_built_in for each in self._finalizers(copy)):
                self.certain = False  # The extension's clean-up may finish at once, or never.
        if held and self._met_foreground and self._has_race():
            self.certain = False  # Whether a dependent blocks an owner depends on the state of its other owners.
        self._holds_lifted = True
        for copy in held:
            self._remove(copy)
        self._settle()
        if self._met_orphan and self._has_race():
            self.certain = False  # The deletion that comes first decides whether dependents are orphaned.

    def _has_race(self) -> bool:
        """Whether several deletions reach one object, in an order that the controllers do not fix."""
        deleted = {copy.uid for copy in self.effects if copy.gone or copy in self._terminating}
        return any(len(deleted & causes) > 1 for causes in self._causes.values())

    def _settle(self) -> None:
        while self._queue:
            while self._queue:
                self._act_on(self._queue.popleft())
            for copy in reversed(list(self._terminating)):  # dependents first, so that one pass frees a chain
                self._advance(copy)

    def _delete(self, copy: Copy, options: DeleteOptions, cause: Copy | None) -> None:
        if copy.gone:
            return
        strategy, obj, metadata = copy.resource.strategy, copy.object, copy.object["metadata"]
        if cause and ORPHAN.name in meta.finalizers(obj):
            self._met_orphan = True
        held = metadata.get("deletionGracePeriodSeconds") or begin_deletion(strategy, obj, options)
        if not meta.is_terminating(obj):
            grace = strategy.grace_period(obj, None)
            stops_at_once = grace and self._is_simulated(obj["spec"]["nodeName"])
            metadata.update(deletionTimestamp=self._now, deletionGracePeriodSeconds=0 if stops_at_once else grace)
        if copy in self._terminating:
            return
        self._follow(copy, cause)
        if not (held or metadata.get("deletionGracePeriodSeconds")):
            copy.gone = True  # as in the delete itself; it is in the queue already
            del self._terminating[copy]

    def _follow(self, copy: Copy, cause: Copy | None) -> None:
        """Take up an object that is terminating, whether through this delete or an earlier one."""
        if copy in self._terminating:
            return
        self.effects.pop(copy, None)
        self.effects[copy] = Effect(Outcome.DEFERRED if self._holds_lifted else Outcome.DELETED, cause)
        self._terminating[copy] = None
        self._queue.append(copy)

    def _remove(self, copy: Copy) -> None:
        copy.gone = True
        del self._terminating[copy]
        self._queue.append(copy)

    def _act_on(self, copy: Copy) -> None:
        if copy.gone:
            self._collect_dependents(copy)
            self._empty(copy)
            if copy.resource.storage_name == _CLAIMS:
                self._reclaim(copy)
            elif copy.resource.storage_name == SERVICES.group_resource:
                self._delete_endpoints(copy)
            return
        state = state_of(copy.object)
        if state is OwnerState.ORPHANING:
            for dependent in self._dependents(copy):
                self._note_owners(dependent)
                drop_references(dependent.object, {copy.uid})
                self.effects.setdefault(dependent, Effect(Outcome.ORPHANED, copy))
                if fate_of(dependent.object, self._copies.states(dependent.object)) is not Fate.KEEP:
                    self._collect(dependent, copy)  # The dropped reference was one that could not be looked up.
            meta.remove_finalizer(copy.object, ORPHAN.name)
        elif state is OwnerState.WAITING:
            self._met_foreground = True
            self._collect_dependents(copy)
        self._advance(copy)

    def _delete_endpoints(self, service: Copy) -> None:
        for endpoints in self._copies.find(Query(ENDPOINTS.group_resource, service.namespace, service.name)):
            if not is_protected(endpoints.object):
                self._delete(endpoints, _PLAINLY, service)

    def _advance(self, copy: Copy) -> None:
        self._empty(copy)
        if self._holds_lifted and state_of(copy.object) is not OwnerState.ORPHANING:
            self._remove(copy)
            return
        if state_of(copy.object) is OwnerState.WAITING and not self._awaited(copy, FOREGROUND):
            meta.remove_finalizer(copy.object, FOREGROUND.name)
        if state_of(copy.object) is OwnerState.PRESENT and next(self._holds(copy), None) is None:
            self._remove(copy)

    def _empty(self, container: Copy) -> None:
        """Delete the contents of a namespace or a definition, as far as the order of the stages allows."""
        in_namespace = container.resource.storage_name == NAMESPACE
        for stage in contents_of(self._catalog, container.resource.storage_name, container.name):
            for copy in () if stage in self._emptied else self._copies.find(stage):
                self._causes[copy].add(container.uid)
                self._note_owners(copy)
                if not meta.is_terminating(copy.object) or (
                    in_namespace and state_of(copy.object) is OwnerState.WAITING
                ):
                    self._delete(copy, GRACEFULLY if in_namespace else _PLAINLY, container)
                else:
                    self._follow(copy, container)
            self._emptied.add(stage)
            if not container.gone and self._copies.find(stage):
                return

    def _dependents(self, owner: Copy) -> list[Copy]:
        return self._copies.find(dependents_of(owner.uid), owner.namespace)

    def _note_owners(self, dependent: Copy) -> None:
        self._causes[dependent].update(each["uid"] for each in meta.owner_references(dependent.object))

    def _collect_dependents(self, owner: Copy) -> None:
        for dependent in self._dependents(owner):
            if meta.is_terminating(dependent.object):
                self._follow(dependent, owner)
            else:
                self._collect(dependent, owner)

    def _collect(self, dependent: Copy, cause: Copy) -> None:
        self._note_owners(dependent)
        obj, states = dependent.object, self._copies.states(dependent.object)
        match fate_of(obj, states):
            case Fate.DELETE:
                own = self._dependents(dependent) if OwnerState.WAITING in states else []
                break_cycle(obj, (each.object for each in own))
                self._delete(dependent, _WITH_POLICY[collection_policy(obj, states, has_dependents=bool(own))], cause)
                return
            case Fate.DISOWN:
                disown(obj, states)
                staying = (self._copies.named_by(each, dependent.namespace) for each in meta.owner_references(obj))
                owners = [copy for copy in map(self._copies.copy_of, staying) if copy]
                reason = Reason("OtherOwners", "it has another owner", owners)
            case Fate.KEEP:
                reason = Reason("UnknownOwner", "it names an owner that the garbage collector cannot look up")
        self.effects[dependent] = Effect(Outcome.KEPT, cause, [reason])

    def _reclaim(self, claim: Copy) -> None:
        name = meta.dig(claim.object, "spec", "volumeName")
        for volume in self._copies.select(Query(_VOLUMES, "", name)) if name else ():
            if meta.dig(volume.object, "spec", "claimRef", "uid") != claim.uid:
                continue
            policy = volume.object["spec"].get("persistentVolumeReclaimPolicy")
            if meta.labels(volume.object).get(nodes.LABEL) == "true":
                volume.object["status"] = {"phase": "Released"}
                if policy == "Delete":
                    self._delete(volume, _PLAINLY, claim)
            fate = "its data stays" if policy == "Retain" else "a provisioner, if one runs, destroys its data"
            reason = Reason("ReclaimPolicy", f"it loses its claim; its reclaim policy is {policy}, so {fate}")
            self.effects.setdefault(volume, Effect(Outcome.KEPT, claim, [reason]))

    def _holds(self, copy: Copy) -> Iterator[Reason]:
        """What keeps a terminating object in place. A finalizer that a controller would remove by now does not."""
        obj = copy.object
        if seconds := obj["metadata"].get("deletionGracePeriodSeconds"):
            node = show(meta.dig(obj, "spec", "nodeName"))
            yield Reason("GracePeriod", f"the kubelet of node {node} must stop it, with {seconds}s of grace")
        for finalizer in self._finalizers(copy):
            waits = f"it waits for {finalizer.awaited}"
            if not finalizer.controller:
                yield Reason(
                    finalizer.reason, f"no controller of this server removes its finalizer {show(finalizer.name)}"
                )
            elif not finalizer.is_built_in:
                yield Reason(finalizer.reason, f"{waits}, which may or may not finish")
            elif finalizer.held_by_status(obj):
                yield Reason(finalizer.reason, waits, self._copies.find(claim_of(obj)))
            elif awaited := self._awaited(copy, finalizer):
                yield Reason(finalizer.reason, waits, awaited)

    def _finalizers(self, copy: Copy) -> list[Finalizer]:
        return finalizers_of(copy.resource.storage_name, copy.object, self._extension_finalizers)

    def _awaited(self, copy: Copy, finalizer: Finalizer) -> list[Copy]:
        find = partial(self._copies.find, namespace=copy.namespace)
        return [each for query in finalizer.pending(self._catalog, copy.object, find) for each in find(query)]

"""Plays a delete through in memory, putting each question to the functions that the controllers ask.

The first act ends where the controllers would come to rest. In the second, whatever holds an object lets go of it,
which shows what would follow later. An object is deleted once and goes once, so cycles end.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from typing import NamedTuple

from controlplane.controllers.namespaces import GRACEFULLY, deletion_order
from controlplane.controllers.ownership import LEAVING, Fate, OwnerState, fate_of, propagation_for, state_of
from controlplane.controllers.volume_protection import is_bound
from controlplane.lifecycle.preview.world import Copy, World
from controlplane.simulation import nodes
from resources.client import Client
from resources.kinds.apiextensions.strategy import CLEANUP_FINALIZER
from resources.kinds.core.claim_references import CLAIM_PROTECTION, VOLUME_PROTECTION
from resources.kinds.core.namespaces import CONTENTS_FINALIZER
from resources.machinery import meta
from resources.machinery.field import show
from resources.machinery.names import (
    CUSTOM_RESOURCE_DEFINITIONS,
    NAMESPACES,
    PERSISTENT_VOLUME_CLAIMS,
    PERSISTENT_VOLUMES,
)
from resources.registry.delete import propagation, set_policy_finalizer
from resources.registry.options import DeleteOptions, Propagation
from resources.storage.query import Query

_NAMESPACES, _DEFINITIONS = NAMESPACES.group_resource, CUSTOM_RESOURCE_DEFINITIONS.group_resource
_CLAIMS, _VOLUMES = PERSISTENT_VOLUME_CLAIMS.group_resource, PERSISTENT_VOLUMES.group_resource
_STAYING = (Fate.KEEP, Fate.DISOWN)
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
    def __init__(self, client: Client, world: World) -> None:
        self.effects: dict[Copy, Effect] = {}  # each after its cause
        self.certain = True  # whether the order in which the controllers work makes no difference
        self._world = world
        self._is_simulated = cache(partial(nodes.is_simulated, client))
        self._now = meta.timestamp()
        self._queue: deque[Copy] = deque()  # marked or gone, and yet to be acted on
        self._terminating: dict[Copy, None] = {}
        self._stages: dict[Copy, deque[Query]] = {}  # of emptying a namespace or a definition
        self._contents: dict[Copy, list[Copy]] = {}  # of the stage under way
        self._shared: dict[Copy, list[str]] = {}  # the uids of a dependent's owners, if it has several
        self._foreground = self._second_act = False

    def play(self, root: Copy, options: DeleteOptions) -> None:
        self._shared[root] = [root.uid, *(each["uid"] for each in meta.owner_references(root.object))]
        self._delete(root, options, None)
        self._come_to_rest()
        held = list(self._terminating)
        for copy in held:
            self.effects[copy].outcome, self.effects[copy].reasons = Outcome.HELD, list(self._holds(copy))
        if held and self._foreground:
            # Whether a dependent blocks an owner depends on what its other owners had come to when it was judged.
            deleted = {copy.uid for copy in self.effects if copy.gone or copy in self._terminating}
            self.certain = all(len(deleted.intersection(owners)) < 2 for owners in self._shared.values())
        self._second_act = True
        for copy in held:
            self._remove(copy)
        self._come_to_rest()

    def _come_to_rest(self) -> None:
        while self._queue:
            while self._queue:
                self._act_on(self._queue.popleft())
            for copy in reversed(list(self._terminating)):  # dependents first, so that one pass frees a chain
                self._advance(copy)

    def _delete(self, copy: Copy, options: DeleteOptions, cause: Copy | None) -> None:
        if copy.gone:
            return
        strategy, obj, metadata = copy.resource.strategy, copy.object, copy.object["metadata"]
        if not metadata.get("deletionGracePeriodSeconds"):
            if not meta.is_terminating(obj):
                strategy.prepare_for_delete(obj)
                grace = strategy.grace_period(obj, None)
                stops_at_once = grace and self._is_simulated(obj["spec"]["nodeName"])
                metadata.update(deletionTimestamp=self._now, deletionGracePeriodSeconds=0 if stops_at_once else grace)
            if (policy := propagation(strategy, obj, options)) and (
                policy is not Propagation.BACKGROUND or "finalizers" in metadata
            ):
                set_policy_finalizer(obj, policy)
        if copy in self._terminating:
            return
        self._follow(copy, cause)
        unheld = not (metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds"))
        if unheld and copy.resource.storage_name not in (_NAMESPACES, _DEFINITIONS):
            copy.gone = True  # as in the delete itself; it is in the queue already
            del self._terminating[copy]

    def _follow(self, copy: Copy, cause: Copy | None) -> None:
        """Take up an object that is terminating, whether through this delete or an earlier one."""
        if copy in self._terminating:
            return
        self.effects.pop(copy, None)
        self.effects[copy] = Effect(Outcome.DEFERRED if self._second_act else Outcome.DELETED, cause)
        self._terminating[copy] = None
        self._queue.append(copy)

    def _remove(self, copy: Copy) -> None:
        copy.gone = True
        del self._terminating[copy]
        self._queue.append(copy)

    def _act_on(self, copy: Copy) -> None:
        if copy.gone:
            self._collect_dependents(copy)
            for stage in self._stages.pop(copy, ()):
                self._empty(copy, stage)
            if copy.resource.storage_name == _CLAIMS:
                self._reclaim(copy)
            return
        if copy.resource.storage_name == _NAMESPACES:
            self._stages[copy] = deque(deletion_order(copy.name))
        elif copy.resource.storage_name == _DEFINITIONS:
            self._stages[copy] = deque([Query(copy.name)])
        state = state_of(copy.object)
        if state is OwnerState.ORPHANING:
            for dependent in self._world.dependents(copy):
                _drop_references(dependent, {copy.uid})
                self.effects.setdefault(dependent, Effect(Outcome.ORPHANED, copy))
            meta.remove_finalizer(copy.object, meta.ORPHAN_FINALIZER)
        elif state is OwnerState.WAITING:
            self._foreground = True
            self._collect_dependents(copy)
        self._advance(copy)

    def _advance(self, copy: Copy) -> None:
        while self._stages.get(copy) and all(each.gone for each in self._contents.get(copy, ())):
            self._empty(copy, self._stages[copy].popleft())
        if self._second_act and state_of(copy.object) is not OwnerState.ORPHANING:
            self._remove(copy)
            return
        if state_of(copy.object) is OwnerState.WAITING and not self._world.blockers(copy):
            meta.remove_finalizer(copy.object, meta.FOREGROUND_FINALIZER)
        if next(self._holds(copy), None) is None:
            self._remove(copy)

    def _empty(self, container: Copy, stage: Query) -> None:
        in_namespace = container.resource.storage_name == _NAMESPACES
        self._contents[container] = self._world.select(stage)
        for copy in self._contents[container]:
            if not meta.is_terminating(copy.object) or (in_namespace and state_of(copy.object) is OwnerState.WAITING):
                self._delete(copy, GRACEFULLY if in_namespace else _PLAINLY, container)
            else:
                self._follow(copy, container)

    def _collect_dependents(self, owner: Copy) -> None:
        for dependent in self._world.dependents(owner):
            if meta.is_terminating(dependent.object):
                self._follow(dependent, owner)
                continue
            references, states = meta.owner_references(dependent.object), self._world.states(dependent.object)
            if len(references) > 1:
                self._shared.setdefault(dependent, [each["uid"] for each in references])
            fate = fate_of(dependent.object, states)
            if fate in _STAYING:
                self._keep(dependent, owner, states, disown=fate is Fate.DISOWN)
                continue
            own = self._world.dependents(dependent) if fate is Fate.DELETE_FOR_WAITING_OWNER else []
            if own and any(state_of(each.object) is OwnerState.WAITING for each in own):
                for reference in references:  # the collector breaks what may be a cycle
                    reference["blockOwnerDeletion"] = False
            self._delete(dependent, _WITH_POLICY[propagation_for(dependent.object, bool(own))], owner)

    def _keep(self, dependent: Copy, cause: Copy, states: Sequence[OwnerState], *, disown: bool) -> None:
        references = list(zip(meta.owner_references(dependent.object), states, strict=True))
        if disown:
            _drop_references(dependent, {each["uid"] for each, state in references if state in LEAVING})
            staying = (
                self._world.named_by(each, dependent.namespace) for each in meta.owner_references(dependent.object)
            )
            owners = [copy for copy in map(self._world.copy_of, staying) if copy]
            reason = Reason("OtherOwners", "it has another owner", owners)
        else:
            reason = Reason("UnknownOwner", "it names an owner that the garbage collector cannot look up")
        self.effects[dependent] = Effect(Outcome.KEPT, cause, [reason])

    def _reclaim(self, claim: Copy) -> None:
        name = meta.dig(claim.object, "spec", "volumeName")
        for volume in self._world.select(Query(_VOLUMES, "", name)) if name else ():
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
        obj, stored = copy.object, copy.resource.storage_name
        if seconds := obj["metadata"].get("deletionGracePeriodSeconds"):
            node = show(meta.dig(obj, "spec", "nodeName"))
            yield Reason("GracePeriod", f"the kubelet of node {node} must stop it, with {seconds}s of grace")
        finalizers = meta.finalizers(obj)
        if stored == _NAMESPACES:
            finalizers = [*finalizers, *(meta.dig(obj, "spec", "finalizers") or ())]
        for finalizer in finalizers:
            if finalizer == meta.FOREGROUND_FINALIZER:
                yield Reason("BlockingDependents", "it waits for its blocking dependents", self._world.blockers(copy))
            elif (stored, finalizer) == (_CLAIMS, CLAIM_PROTECTION):
                if pods := self._world.pods_holding(copy):
                    yield Reason("InUse", "pods on a node use it", pods)
            elif (stored, finalizer) == (_VOLUMES, VOLUME_PROTECTION):
                if is_bound(obj):
                    yield Reason("Bound", "it is bound to a claim", self._claim_of(copy))
            elif (stored, finalizer) in ((_NAMESPACES, CONTENTS_FINALIZER), (_DEFINITIONS, CLEANUP_FINALIZER)):
                if remaining := [each for each in self._contents.get(copy, ()) if not each.gone]:
                    yield Reason("Contents", "it waits for its objects", remaining)
            else:
                yield Reason("Finalizer", f"no built-in controller removes its finalizer {show(finalizer)}")

    def _claim_of(self, volume: Copy) -> list[Copy]:
        claim = meta.dig(volume.object, "spec", "claimRef") or {}
        return self._world.select(
            Query(_CLAIMS, claim.get("namespace", ""), claim.get("name", ""), uid=claim.get("uid"))
        )


def _drop_references(dependent: Copy, uids: set[str]) -> None:
    kept = [each for each in meta.owner_references(dependent.object) if each["uid"] not in uids]
    dependent.object["metadata"]["ownerReferences"] = kept

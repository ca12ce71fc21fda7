"""An Eviction deletes a pod if its budget allows. It is not stored.

The budget's write, the pod's mark and its deletion are one commit, which holds only if what it changes is
still as it was read. An eviction that loses a race is decided again.
"""

from dataclasses import replace

from resources.kinds import budgets
from resources.kinds.core.pods.status import put_condition
from resources.machinery import meta
from resources.machinery.errors import success
from resources.machinery.meta import Object
from resources.machinery.names import POD_DISRUPTION_BUDGETS, PODS
from resources.registry import codec
from resources.registry.call import Call, Stored
from resources.registry.delete import check_preconditions, delete_object
from resources.registry.options import DeleteOptions
from resources.storage.query import Query, none_of

_MARK = {"reason": "EvictionByEvictionAPI", "message": "The pod is being evicted through the eviction subresource"}


def evict(call: Call, eviction: Object) -> Object:
    options = DeleteOptions.from_body(eviction.get("deleteOptions") or {})
    options.validate(call.context.plane.gates)
    if options.dry_run:
        call = replace(call, transaction=call.transaction.fork())
    pod_call = call.sibling(PODS, call.key)
    stored = pod_call.load()
    check_preconditions(pod_call, stored.object, DeleteOptions(uid=eviction["metadata"].get("uid")))
    _charge_budget(call.sibling(POD_DISRUPTION_BUDGETS, call.key._replace(name="")), stored.object)
    check_preconditions(pod_call, stored.object, options)

    pod = meta.clone(stored.object)
    put_condition(pod["status"], "DisruptionTarget", "True", **_MARK)
    # Admission has seen the Eviction. As in Kubernetes, it is not asked again about the deletion.
    delete_object(pod_call, pod_call.save(pod, stored), options, admitted=True)
    return success(code=201)


def _charge_budget(call: Call, pod: Object) -> None:
    everything = Query(call.resource.storage_name, call.key.namespace)
    rows = call.transaction.select(everything)
    found = map(Stored, rows, codec.decode_all(call.resource, rows))
    covering = [stored for stored in found if budgets.covers(stored.object, pod)]
    decision = budgets.decide(pod, [stored.object for stored in covering])
    if decision.refusal:
        raise decision.refusal
    if not rows:
        call.transaction.guard(none_of(everything))
    if decision.spends:
        budget = meta.clone(covering[0].object)
        budgets.spend(budget, pod)
        call.save(budget, covering[0])

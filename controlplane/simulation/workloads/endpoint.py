"""Keeps the Endpoints of each Service that has a selector."""

import json
from contextlib import suppress

from controlplane.extensions import Change, Client, Controller, Forbidden, NotFound, Object, ObjectKey
from controlplane.simulation.pods import is_ready
from controlplane.simulation.workloads import services
from controlplane.simulation.workloads.owner import RETRY_SECONDS
from resources.machinery import meta
from resources.machinery.names import ENDPOINTS, PODS, SERVICES

_OURS = {"endpoints.kubernetes.io/managed-by": "endpoint-controller"}


def reconcile(client: Client, key: ObjectKey) -> float | None:
    service, stored = client.get_or_none(SERVICES, key), client.get_or_none(ENDPOINTS, key)
    if service is None:
        if stored and _is_ours(stored):  # They have no owner, so the garbage collector leaves them.
            with suppress(NotFound):
                client.delete(ENDPOINTS, key)
    elif services.selects_pods(service):
        wanted = meta.clone(stored) or {"metadata": key._asdict()}
        wanted["metadata"]["labels"] = services.labels_of(service) | _OURS
        meta.put(wanted, "subsets", _subsets(client, service) or None)
        try:
            if wanted != stored:
                (client.update if stored else client.create)(ENDPOINTS, wanted)
        except (Forbidden, NotFound):  # most often, as the namespace is being deleted
            return RETRY_SECONDS
    return None


def _is_ours(endpoints: Object) -> bool:
    return _OURS.items() <= meta.labels(endpoints).items()


def _subsets(client: Client, service: Object) -> list[Object]:
    spec, subsets = service["spec"], dict[str, Object]()
    takes_all = spec.get("publishNotReadyAddresses")
    for pod, address in services.backends(client, service, spec["ipFamilies"][0]):
        ports = services.ports_of(service, pod)
        if (ports or not spec.get("ports")) and (takes_all or not meta.is_terminating(pod)):
            subset = subsets.setdefault(json.dumps(ports), {"ports": ports} if ports else {})
            part = "addresses" if takes_all or is_ready(pod) else "notReadyAddresses"
            subset.setdefault(part, []).append({"ip": address, **services.identity_of(service, pod)})
    return list(subsets.values())


def _keys_for_endpoints(client: Client, change: Change) -> list[ObjectKey]:
    return [change.key]


def _sweep(client: Client) -> list[ObjectKey]:
    return [meta.key_of(each) for each in (*client.list(SERVICES), *filter(_is_ours, client.list(ENDPOINTS)))]


CONTROLLER = Controller(
    name="endpoint",
    resource=SERVICES,
    watches={PODS: services.keys_for_pod, ENDPOINTS: _keys_for_endpoints},
    reconcile=reconcile,
    sweep=_sweep,
)

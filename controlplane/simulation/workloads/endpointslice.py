"""Keeps the EndpointSlices of each Service that has a selector: one for each address family and set of ports."""

import json
from collections.abc import Iterator

from controlplane.extensions import Controller, GroupVersionResource, Object
from controlplane.simulation.pods import is_ready
from controlplane.simulation.workloads import services
from controlplane.simulation.workloads.owner import Owner, labelled, reconciler
from resources.machinery import meta
from resources.machinery.names import NODES, PODS, SERVICES

ENDPOINT_SLICES = GroupVersionResource("discovery.k8s.io", "v1", "endpointslices")
SLICE_SIZE = 100


def sync(service: Owner) -> None:
    if service.is_terminating or not services.selects_pods(service.object):  # As in Kubernetes, earlier slices stay.
        return
    ours = {
        "kubernetes.io/service-name": service.name,
        "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
    }
    labels = services.labels_of(service.object) | ours
    spare = list(filter(service.controls, labelled(service.client, ENDPOINT_SLICES, service.namespace, ours)))
    for wanted in _slices(service):
        stored = next((each for each in spare if each["addressType"] == wanted["addressType"]), None)
        if stored is None:
            service.create(
                ENDPOINT_SLICES, wanted | {"metadata": {"generateName": f"{service.name}-", "labels": labels}}
            )
            continue
        spare.remove(stored)
        if meta.labels(stored) != labels or any((stored.get(name) or []) != wanted[name] for name in wanted):
            stored["metadata"]["labels"] = labels
            service.client.update(ENDPOINT_SLICES, stored | wanted)
    for each in spare:
        service.delete(ENDPOINT_SLICES, each)


def _slices(service: Owner) -> Iterator[Object]:
    nodes = service.client.list(NODES)
    zones = {node["metadata"]["name"]: meta.labels(node).get("topology.kubernetes.io/zone") for node in nodes}
    for family in service.spec["ipFamilies"]:
        by_ports: dict[str, list[Object]] = {}
        for pod, address in services.backends(service.client, service.object, family):
            serving, terminating = is_ready(pod), meta.is_terminating(pod)
            ready = service.spec.get("publishNotReadyAddresses") or (serving and not terminating)
            conditions = {"ready": ready, "serving": serving, "terminating": terminating}
            endpoint = {"addresses": [address], "conditions": conditions, **services.identity_of(service.object, pod)}
            meta.put(endpoint, "zone", zones.get(pod["spec"].get("nodeName")))
            ports = [{"name": ""} | port for port in services.ports_of(service.object, pod)]
            by_ports.setdefault(json.dumps(ports), []).append(endpoint)
        for text, endpoints in (by_ports or {"[]": []}).items():  # An empty slice shows that the Service was seen.
            for first in range(0, len(endpoints) or 1, SLICE_SIZE):
                yield {"addressType": family, "ports": json.loads(text), "endpoints": endpoints[first:][:SLICE_SIZE]}


CONTROLLER = Controller(
    name="endpointslice",
    resource=SERVICES,
    owns=[ENDPOINT_SLICES],
    watches={PODS: services.keys_for_pod},
    reconcile=reconciler(SERVICES, sync),
)

"""What Endpoints and EndpointSlices both say of a Service's pods."""

from collections.abc import Iterator

from controlplane.extensions import Change, Client, Object, ObjectKey
from controlplane.simulation.nodes import is_finished
from controlplane.simulation.workloads.owner import labelled
from resources.kinds.core.pods.spec import is_sidecar
from resources.machinery import meta, selectors
from resources.machinery.names import PODS, SERVICES

_HEADLESS = "service.kubernetes.io/headless"


def selects_pods(service: Object) -> bool:
    return bool(service["spec"].get("selector")) and service["spec"]["type"] != "ExternalName"


def is_headless(service: Object) -> bool:
    return bool(service["spec"].get("clusterIP") == "None")


def labels_of(service: Object) -> dict[str, str]:
    own = {name: value for name, value in meta.labels(service).items() if name != _HEADLESS}
    return own | ({_HEADLESS: ""} if is_headless(service) else {})


def backends(client: Client, service: Object, family: str) -> Iterator[tuple[Object, str]]:
    """Each pod that it selects and that has an address of this family, with that address."""
    for pod in labelled(client, PODS, service["metadata"]["namespace"], service["spec"]["selector"]):
        addresses = (each["ip"] for each in pod["status"].get("podIPs", ()))
        address = next((each for each in addresses if (":" in each) == (family == "IPv6")), None)
        if address and not is_finished(pod):
            yield pod, address


def ports_of(service: Object, pod: Object) -> list[Object]:
    """The Service's ports, with the numbers that they have on this pod. One whose name the pod lacks is left out."""
    containers = (*filter(is_sidecar, pod["spec"].get("initContainers", ())), *reversed(pod["spec"]["containers"]))
    named = {
        (port.get("name"), port["protocol"]): port["containerPort"]
        for container in containers
        for port in container.get("ports", ())
    }
    ports = []
    for port in service["spec"].get("ports", ()):
        target = port["targetPort"]
        if number := target if isinstance(target, int) else named.get((target, port["protocol"])):
            ports.append({name: port[name] for name in ("name", "protocol", "appProtocol") if name in port})
            ports[-1]["port"] = number
    return ports


def identity_of(service: Object, pod: Object) -> Object:
    spec = pod["spec"]
    identity: Object = {"targetRef": {"kind": "Pod", **meta.key_of(pod)._asdict(), "uid": pod["metadata"]["uid"]}}
    meta.put(identity, "nodeName", spec.get("nodeName"))
    meta.put(
        identity, "hostname", spec.get("hostname") if spec.get("subdomain") == service["metadata"]["name"] else None
    )
    return identity


def keys_for_pod(client: Client, change: Change) -> Iterator[ObjectKey]:
    """The Services that select the pod, and those that did until now."""
    labels = [meta.labels(pod) for pod in (change.object, change.old) if pod and meta.dig(pod, "status", "podIP")]
    if labels:
        for service in filter(selects_pods, client.list(SERVICES, change.key.namespace)):
            if any(map(selectors.from_labels(service["spec"]["selector"]).matches, labels)):
                yield meta.key_of(service)

"""What `kubectl get services` prints."""

from resources.kinds.cells import show_selector
from resources.kinds.core.services import needs
from resources.machinery.meta import Object, dig
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import reads


def _external(service: Object) -> str:
    spec = service["spec"]
    if not needs.cluster_ip(spec):
        return str(spec["externalName"])
    points = dig(service, "status", "loadBalancer", "ingress") or ()
    balancers = sorted({point.get("ip") or point.get("hostname", "") for point in points} - {""})
    return ",".join([*balancers, *spec.get("externalIPs", ())]) or (
        "<pending>" if needs.load_balancer(spec) else "<none>"
    )


def _ports(service: Object) -> str:
    def show(port: Object) -> str:
        node_port = f":{port['nodePort']}" if port.get("nodePort", 0) > 0 else ""
        return f"{port['port']}{node_port}/{port['protocol']}"

    return ",".join(map(show, service["spec"].get("ports", ()))) or "<none>"


def _selector(service: Object) -> str:
    return show_selector({"matchLabels": service["spec"].get("selector", {})})


COLUMNS = (
    NAME,
    Column("Type", reads("spec.type"), "How it is exposed."),
    Column("Cluster-IP", reads("spec.clusterIP", "<none>"), "Its address inside the cluster."),
    Column("External-IP", _external, "Its addresses outside the cluster."),
    Column("Port(s)", _ports, "Each port, with its node port and protocol."),
    AGE,
    Column("Selector", _selector, "The labels of the pods behind it.", priority=1),
)

"""What a service's defaulted spec calls for. Defaults, validation and allocation must agree on it."""

from resources.machinery.meta import Object

HEADLESS = "None"  # in place of a cluster IP


def cluster_ip(spec: Object) -> bool:
    return bool(spec["type"] != "ExternalName")


def is_headless(spec: Object) -> bool:
    return spec.get("clusterIPs") == [HEADLESS]


def load_balancer(spec: Object) -> bool:
    return bool(spec["type"] == "LoadBalancer")


def node_ports(spec: Object) -> bool:
    """Whether its ports may have node ports."""
    return spec["type"] in ("NodePort", "LoadBalancer")


def automatic_node_ports(spec: Object) -> bool:
    """Whether a port that asks for no node port gets one."""
    return bool(spec["allocateLoadBalancerNodePorts"] if load_balancer(spec) else node_ports(spec))


def health_check_port(spec: Object) -> bool:
    return load_balancer(spec) and spec.get("externalTrafficPolicy") == "Local"


def external_traffic_policy(spec: Object) -> bool:
    return node_ports(spec) or (spec["type"] == "ClusterIP" and "externalIPs" in spec)

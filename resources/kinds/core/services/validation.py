"""What a valid Service is, and what is allowed but unwise."""

from collections.abc import Iterator

from resources.kinds.core.rules import repeats
from resources.kinds.core.services import needs
from resources.machinery import field, meta, network, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import METADATA, Errors, validate_labels, validate_one_of, validate_syntax

SPEC = Path("spec")
PORTS, CLUSTER_IPS, IP_FAMILIES = SPEC.child("ports"), SPEC.child("clusterIPs"), SPEC.child("ipFamilies")
FAMILY_POLICY, HEALTH_CHECK_PORT = SPEC.child("ipFamilyPolicy"), SPEC.child("healthCheckNodePort")
FAMILIES = ("IPv4", "IPv6")
_ANNOTATIONS = METADATA.child("annotations")
_TOPOLOGY_MODE, _TOPOLOGY_HINTS = "service.kubernetes.io/topology-mode", "service.kubernetes.io/topology-aware-hints"
_SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
_LONGEST_AFFINITY_SECONDS = 86_400
_ONLY_LOAD_BALANCERS = "only a service of type LoadBalancer may have it"
_CHOICES = {
    "type": ("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"),
    "sessionAffinity": ("ClientIP", "None"),
    "internalTrafficPolicy": ("Cluster", "Local"),
    "trafficDistribution": ("PreferClose", "PreferSameZone", "PreferSameNode"),
}


def family_of(text: str) -> str | None:
    return None if (address := network.parse_ip(text)) is None else f"IPv{address.version}"


def validate_service(service: Object) -> Errors:
    spec, annotations = service["spec"], meta.annotations(service)
    if len({annotations[key] for key in (_TOPOLOGY_MODE, _TOPOLOGY_HINTS) if key in annotations}) > 1:
        yield field.invalid(
            _ANNOTATIONS.key(_TOPOLOGY_MODE), annotations[_TOPOLOGY_MODE], f"must equal {_TOPOLOGY_HINTS}"
        )
    for name, supported in _CHOICES.items():
        if name in spec:
            yield from validate_one_of(spec[name], supported, SPEC.child(name))
    yield from validate_cluster_ips(spec) if needs.cluster_ip(spec) else _validate_external_name(spec)
    if needs.node_ports(spec) and needs.is_headless(spec):
        yield field.invalid(CLUSTER_IPS.index(0), needs.HEADLESS, f"a {spec['type']} service cannot be headless")
    yield from _validate_ports(spec)
    yield from validate_labels(spec.get("selector"), SPEC.child("selector"))
    if spec["sessionAffinity"] == "ClientIP":
        keys = ("sessionAffinityConfig", "clientIP", "timeoutSeconds")
        if not 1 <= (seconds := dig(spec, *keys)) <= _LONGEST_AFFINITY_SECONDS:
            yield field.invalid(SPEC.child(*keys), seconds, f"must be between 1 and {_LONGEST_AFFINITY_SECONDS}")
    for position, address in enumerate(spec.get("externalIPs", ())):
        yield from network.validate_reachable_ip(address, SPEC.child("externalIPs").index(position))
    yield from _validate_load_balancer(spec, annotations)
    yield from _validate_external_traffic(spec)


def _validate_external_name(spec: Object) -> Errors:
    for name in ("clusterIPs", "ipFamilies", "ipFamilyPolicy"):
        if name in spec:
            yield field.forbidden(SPEC.child(name), "an ExternalName service has no address")
    if host := spec.get("externalName", "").removesuffix("."):
        yield from validate_syntax(syntax.dns_subdomain, host, SPEC.child("externalName"))
    else:
        yield field.required(SPEC.child("externalName"))


def validate_cluster_ips(spec: Object) -> Errors:
    addresses, families = spec.get("clusterIPs", []), spec.get("ipFamilies", [])
    if "clusterIP" in spec and not addresses:
        yield field.required(CLUSTER_IPS)
    elif addresses and addresses[0] != spec.get("clusterIP"):
        yield field.invalid(CLUSTER_IPS, addresses, "must start with spec.clusterIP")
    for position, family in enumerate(families):
        yield from validate_one_of(family, FAMILIES, IP_FAMILIES.index(position))
    for position, family in repeats(families):
        yield field.duplicate(IP_FAMILIES.index(position), family)
    if "ipFamilyPolicy" in spec:
        policies = ("PreferDualStack", "RequireDualStack", "SingleStack")
        yield from validate_one_of(spec["ipFamilyPolicy"], policies, FAMILY_POLICY)
    if not needs.is_headless(spec):
        yield from _validate_addresses(addresses, families)


def _validate_addresses(addresses: list[str], families: list[str]) -> Errors:
    actual = [family_of(address) for address in addresses]
    for position, address in enumerate(addresses):
        if (position, address) == (0, needs.HEADLESS):
            yield field.invalid(CLUSTER_IPS, addresses, "None cannot be followed by an address")
        else:
            yield from network.validate_ip(address, CLUSTER_IPS.index(position))
    if len(actual) > 2 or (None not in actual and len(set(actual)) < len(actual)):
        yield field.invalid(CLUSTER_IPS, addresses, "may hold at most one address of each IP family")
    for position, (found, wanted) in enumerate(() if None in actual else zip(actual, families, strict=False)):
        if wanted in FAMILIES and found != wanted:
            yield field.invalid(CLUSTER_IPS.index(position), addresses[position], f"ipFamilies asks for {wanted}")


def validate_service_port(port: Object, path: Path, *, needs_name: bool) -> Errors:
    """What the ports of a Service and of its Endpoints have in common."""
    if "name" in port:
        yield from validate_syntax(syntax.dns_label, port["name"], path.child("name"))
    elif needs_name:
        yield field.required(path.child("name"), "each of several ports needs a name")
    yield from network.validate_port(port.get("port", 0), path.child("port"))
    yield from validate_one_of(port["protocol"], network.PROTOCOLS, path.child("protocol"))
    if "appProtocol" in port:
        yield from validate_syntax(syntax.qualified_name, port["appProtocol"], path.child("appProtocol"))


def _validate_ports(spec: Object) -> Errors:
    ports = spec.get("ports", ())
    if not ports and needs.cluster_ip(spec) and not needs.is_headless(spec):
        yield field.required(PORTS)
    seen = set()
    for position, port in enumerate(ports):
        path = PORTS.index(position)
        yield from validate_service_port(port, path, needs_name=len(ports) > 1)
        yield from network.validate_port_or_name(port["targetPort"], path.child("targetPort"))
        if "nodePort" in port and spec["type"] == "ClusterIP":
            yield field.forbidden(path.child("nodePort"), "a service of type ClusterIP has no node ports")
        for name in filter(port.__contains__, ("name", "port", "nodePort")):
            identity = (name, port[name], "" if name == "name" else port["protocol"])
            if identity in seen:
                yield field.duplicate(path if name == "port" else path.child(name), port[name])
            seen.add(identity)


def _validate_load_balancer(spec: Object, annotations: dict[str, str]) -> Errors:
    balanced = needs.load_balancer(spec)
    ranges_path = None
    if "loadBalancerSourceRanges" in spec:
        ranges_path = SPEC.child("LoadBalancerSourceRanges")  # the capital is Kubernetes' own
        for position, block in enumerate(spec["loadBalancerSourceRanges"]):
            yield from network.validate_cidr(block.strip(), ranges_path.index(position))
    elif _SOURCE_RANGES in annotations:
        ranges_path, listed = _ANNOTATIONS.key(_SOURCE_RANGES), annotations[_SOURCE_RANGES].strip()
        for block in listed.split(",") if listed else ():
            yield from network.validate_cidr(block.strip(), ranges_path)
    if not balanced:
        paths = [SPEC.child(name) for name in ("allocateLoadBalancerNodePorts", "loadBalancerClass") if name in spec]
        yield from (field.forbidden(path, _ONLY_LOAD_BALANCERS) for path in (ranges_path, *paths) if path)
    elif "loadBalancerClass" in spec:
        yield from validate_syntax(syntax.qualified_name, spec["loadBalancerClass"], SPEC.child("loadBalancerClass"))


def _validate_external_traffic(spec: Object) -> Errors:
    path, policy = SPEC.child("externalTrafficPolicy"), spec.get("externalTrafficPolicy")
    if needs.external_traffic_policy(spec):
        yield from validate_one_of(policy, ("Cluster", "Local"), path)
    elif policy:
        yield field.invalid(path, policy, "only a service that can be reached from outside may have it")
    if "healthCheckNodePort" in spec and not needs.health_check_port(spec):
        detail = "needs type LoadBalancer and externalTrafficPolicy Local"
        yield field.invalid(HEALTH_CHECK_PORT, spec["healthCheckNodePort"], detail)


def validate_change(spec: Object, old: Object) -> Errors:
    if needs.cluster_ip(spec) and needs.cluster_ip(old):
        fixed = ["clusterIPs"] if needs.is_headless(spec) or needs.is_headless(old) else ["clusterIPs", "ipFamilies"]
        for name in fixed:
            if spec.get(name, [])[:1] != old.get(name, [])[:1]:
                yield field.invalid(SPEC.child(name).index(0), spec.get(name), "may not change once set")
    balancer_class = spec.get("loadBalancerClass")
    if needs.load_balancer(spec) and needs.load_balancer(old) and balancer_class != old.get("loadBalancerClass"):
        yield field.invalid(SPEC.child("loadBalancerClass"), balancer_class, "cannot change on a LoadBalancer")
    checked = needs.health_check_port(spec) and needs.health_check_port(old)
    if checked and spec.get("healthCheckNodePort") != old.get("healthCheckNodePort"):
        yield field.forbidden(HEALTH_CHECK_PORT, "field is immutable")


def validate_ingress_points(service: Object) -> Errors:
    path, points = Path("status.loadBalancer.ingress"), dig(service, "status", "loadBalancer", "ingress") or ()
    if points and not needs.load_balancer(service["spec"]):
        yield field.forbidden(path, _ONLY_LOAD_BALANCERS)
        return
    for position, point in enumerate(points):
        here = path.index(position)
        if "ip" in point:
            yield from network.validate_ip(point["ip"], here.child("ip"))
            yield from validate_one_of(point.get("ipMode"), ("Proxy", "VIP"), here.child("ipMode"))
        elif "ipMode" in point:
            yield field.forbidden(here.child("ipMode"), "needs an ip")
        if hostname := point.get("hostname"):
            yield from validate_syntax(syntax.dns_subdomain, hostname, here.child("hostname"))
            if network.parse_ip(hostname):
                yield field.invalid(here.child("hostname"), hostname, "must be a DNS name; an address goes in ip")


def service_warnings(service: Object) -> Iterator[str]:
    spec = service["spec"]
    if _TOPOLOGY_HINTS in meta.annotations(service):
        yield f"{_ANNOTATIONS.key(_TOPOLOGY_HINTS)}: deprecated; use {_TOPOLOGY_MODE}"
    for name in ("clusterIPs", "externalIPs"):
        for position, address in enumerate(spec.get(name, ())):
            yield from network.ip_warnings(address, SPEC.child(name).index(position))
    yield from network.ip_warnings(spec.get("loadBalancerIP", ""), SPEC.child("loadBalancerIP"))
    for position, block in enumerate(spec.get("loadBalancerSourceRanges", ())):
        yield from network.cidr_warnings(block, SPEC.child("loadBalancerSourceRanges").index(position))
    ignored = ["externalName"] if needs.cluster_ip(spec) else ["externalIPs"]
    if needs.is_headless(spec):
        ignored += ["loadBalancerIP", "externalIPs", "sessionAffinityConfig"]
    for name in filter(spec.__contains__, ignored):
        yield f"spec.{name}: has no effect on {'a headless' if needs.is_headless(spec) else 'this type of'} service"

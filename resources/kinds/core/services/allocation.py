"""Cluster IPs and node ports.

There is no table of what is taken. Each service's addresses and ports are entries in the index, and a write that
takes one is guarded by its absence. So a deleted service frees them, and a failed write or a dry run holds nothing.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address
from itertools import chain
from typing import TYPE_CHECKING

from resources.kinds.core.services import needs, validation
from resources.kinds.core.services.validation import CLUSTER_IPS, FAMILY_POLICY, HEALTH_CHECK_PORT, IP_FAMILIES, PORTS
from resources.machinery import field, meta, network, service_ranges
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.names import SERVICES, ObjectKey
from resources.machinery.validation import Errors
from resources.storage.query import Query, Term, none_of

if TYPE_CHECKING:
    from resources.storage.transaction import Transaction

API_SERVICE = ObjectKey("default", "kubernetes")  # has the first address
CLUSTER_IP, NODE_PORT = "cluster IP", "node port"  # the names of their terms in the index
_GUESSES = 64  # in the preferred half of a pool, before all of it is searched


@dataclass(frozen=True)
class Pool:
    noun: str
    numbers: range
    sparing: int  # so many of the lowest are left for those who ask by number, while others remain
    show: Callable[[int], str]

    def term(self, number: int) -> Term:
        return Term(self.noun, self.show(number))

    def candidates(self, large: bool) -> Iterator[int]:
        """A large transaction tries another half than short writes do, or one of them would always get in first."""
        middle = (len(self.numbers) + self.sparing) // 2
        half = self.numbers[self.sparing : middle] if large else self.numbers[middle:]
        yield from (random.choice(half) for _ in range(_GUESSES if half else 0))
        for band in filter(None, (self.numbers[self.sparing :], self.numbers[: self.sparing])):
            start = random.randrange(len(band))  # so that concurrent writes seldom pick the same
            yield from chain(band[start:], band[:start])

    def __str__(self) -> str:
        return f"{self.show(self.numbers[0])}-{self.show(self.numbers[-1])}"


class Pools:
    def __init__(self, cluster_ips: str = service_ranges.CLUSTER_IPS, ports: str = service_ranges.NODE_PORTS) -> None:
        self.network, numbers = service_ranges.cluster_ips(cluster_ips), service_ranges.node_ports(ports)
        addresses = range(int(self.network[1]), int(self.network[-1]))
        spared = min(max(16, self.network.num_addresses // 16), 256)
        self.addresses = Pool(CLUSTER_IP, addresses, spared, lambda number: str(IPv4Address(number)))
        self.node_ports = Pool(NODE_PORT, numbers, min(max(16, len(numbers) // 32), 128), str)


class _Refused(Exception):
    def __init__(self, error: FieldError) -> None:
        self.error = error


class _Draw:
    """What one write takes from a pool."""

    def __init__(self, pool: Pool, transaction: "Transaction", unavailable: set[int]) -> None:
        self._pool, self._transaction, self._unavailable = pool, transaction, unavailable
        self._candidates = pool.candidates(transaction.is_large)

    def take(self, wanted: int | None, path: Path) -> int:
        pool = self._pool
        if wanted is None:
            if (found := next(filter(self._hold, self._candidates), None)) is None:
                raise _Refused(field.forbidden(path, f"every {pool.noun} in {pool} is taken"))
            return found
        if wanted not in pool.numbers:
            raise _Refused(field.invalid(path, pool.show(wanted), f"a {pool.noun} must be in the range {pool}"))
        if not self._hold(wanted):
            raise _Refused(field.invalid(path, pool.show(wanted), f"this {pool.noun} is already allocated"))
        return wanted

    def _hold(self, number: int) -> bool:
        holders = Query(SERVICES.group_resource, terms=(self._pool.term(number),))
        if number in self._unavailable or self._transaction.exists(holders):
            return False
        self._transaction.guard(none_of(holders))
        self._unavailable.add(number)
        return True


def node_ports_of(spec: Object) -> set[int]:
    return {port["nodePort"] for port in spec.get("ports", ()) if "nodePort" in port}


def holdings(spec: Object) -> Iterator[Term]:
    if address := network.parse_ip(spec.get("clusterIP", "")):
        yield Term(CLUSTER_IP, str(address))
    if needs.node_ports(spec):
        yield from (Term(NODE_PORT, str(port)) for port in node_ports_of(spec))
    if "healthCheckNodePort" in spec:
        yield Term(NODE_PORT, str(spec["healthCheckNodePort"]))


def allocate(pools: Pools, service: Object, old: Object | None, transaction: "Transaction") -> list[FieldError]:
    """Fill in the IP families, the cluster IP and the node ports. `old` is the stored spec."""
    spec = service["spec"]
    if not needs.cluster_ip(spec):
        return []
    _choose_family_policy(spec, old or {})
    if errors := list(validation.validate_cluster_ips(spec)) or list(_choose_families(pools, spec, old or {})):
        return errors
    try:
        if (old is None or not needs.cluster_ip(old)) and not needs.is_headless(spec):
            reserved = set() if meta.key_of(service) == API_SERVICE else {pools.addresses.numbers[0]}
            _take_cluster_ip(spec, _Draw(pools.addresses, transaction, reserved))
        if needs.node_ports(spec):
            _take_node_ports(spec, old, _Draw(pools.node_ports, transaction, set()))
    except _Refused as refusal:
        return [refusal.error]
    return []


def _stands_alone(spec: Object) -> bool:
    """A headless service with no selector uses no address of the cluster, so it may be of any family."""
    return spec.get("clusterIP") == needs.HEADLESS and "selector" not in spec


def _choose_family_policy(spec: Object, old: Object) -> None:
    usual = "RequireDualStack" if _stands_alone(spec) else "SingleStack"
    policy = spec.setdefault("ipFamilyPolicy", old.get("ipFamilyPolicy", usual))
    if policy == "SingleStack" and "ipFamilies" in old and spec.get("ipFamilies") == old["ipFamilies"]:
        spec["ipFamilies"] = old["ipFamilies"][:1]


def _choose_families(pools: Pools, spec: Object, old: Object) -> Errors:
    no_ipv6 = f"this cluster's only service network is {pools.network}"
    policy, addresses, families = spec["ipFamilyPolicy"], spec.get("clusterIPs", []), spec.get("ipFamilies", [])
    faults = []
    if policy == "SingleStack" and 2 in (len(addresses), len(families)):
        faults.append(field.invalid(FAMILY_POLICY, policy, "allows only one IP family"))
    if policy != "SingleStack" and 0 < len(families) < len(old.get("ipFamilies", ())):
        faults.append(field.invalid(FAMILY_POLICY, policy, "must be SingleStack to give up the second IP family"))
    for position, address in enumerate(addresses):
        if position >= len(families) and validation.family_of(address) == "IPv6":
            faults.append(field.invalid(CLUSTER_IPS.index(position), address, no_ipv6))
    spec["ipFamilies"] = families or ["IPv4"]
    if faults:
        yield from faults
    elif not _stands_alone(spec):
        if policy == "RequireDualStack":
            yield field.invalid(FAMILY_POLICY, policy, no_ipv6)
        if "IPv6" in families:
            yield field.invalid(IP_FAMILIES.index(families.index("IPv6")), "IPv6", no_ipv6)
    elif policy != "SingleStack":
        spec["ipFamilies"] = list(dict.fromkeys((*families, *validation.FAMILIES)))


def _take_cluster_ip(spec: Object, draw: _Draw) -> None:
    wanted = network.parse_ip(spec.get("clusterIP", ""))
    spec["clusterIP"] = str(IPv4Address(draw.take(None if wanted is None else int(wanted), CLUSTER_IPS)))
    spec["clusterIPs"] = [spec["clusterIP"]]


def _take_node_ports(spec: Object, old: Object | None, draw: _Draw) -> None:
    ports = spec.get("ports", ())
    held = node_ports_of(old) if old and needs.node_ports(old) else set()
    # In a new service, ports that differ only in protocol share a node port, and no others may.
    shared: dict[int, int] = {}
    asked = {} if old else {port["port"]: port["nodePort"] for port in reversed(ports) if "nodePort" in port}
    for position, port in enumerate(ports):
        if "nodePort" not in port and not needs.automatic_node_ports(spec):
            continue
        number = port.get("nodePort") or shared.get(port["port"]) or asked.get(port["port"])
        if number is None or (number not in held and number != shared.get(port["port"])):
            number = draw.take(number, PORTS.index(position).child("nodePort"))
        port["nodePort"] = number
        if old:
            held.add(number)
        else:
            shared.setdefault(port["port"], number)
    if needs.health_check_port(spec) and not (old and needs.health_check_port(old)):
        spec["healthCheckNodePort"] = draw.take(spec.get("healthCheckNodePort"), HEALTH_CHECK_PORT)

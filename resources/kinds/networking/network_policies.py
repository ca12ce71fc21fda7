"""NetworkPolicy. Nothing here enforces one."""

from collections.abc import Iterator
from ipaddress import ip_interface

from resources.kinds.cells import show_selector
from resources.kinds.core.rules import each, fields, one_of
from resources.kinds.kind import Kind
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field, network
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors, validate_label_selector, validate_one_of
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options

_SPEC = Path("spec")
_POLICY_TYPES = ("Ingress", "Egress")


def _port(entry: Object, path: Path) -> Errors:
    yield from validate_one_of(entry["protocol"], network.PROTOCOLS, path.child("protocol"))
    first, last = entry.get("port"), entry.get("endPort")
    if first is not None:
        yield from network.validate_port_or_name(first, path.child("port"))
    if last is None:
        return
    if not isinstance(first, int):
        yield field.invalid(path.child("endPort"), last, "needs a port that is a number")
    elif last < first:
        yield field.invalid(path.child("endPort"), last, "must not be less than port")
    else:
        yield from network.validate_port(last, path.child("endPort"))


def _ip_block(block: Object, path: Path) -> Errors:
    if not block.get("cidr"):
        yield field.required(path.child("cidr"))
        return
    if (outer := network.parse_cidr(block["cidr"])) is None:
        yield from network.validate_cidr(block["cidr"], path.child("cidr"))
        return
    whole = ip_interface(outer).network
    for position, text in enumerate(block.get("except", ())):
        here = path.child("except").index(position)
        if (inner := network.parse_cidr(text)) is None:
            yield from network.validate_cidr(text, here)
        elif inner[0] not in whole or inner[1] <= whole.prefixlen:
            yield field.invalid(here, text, "must be a smaller block inside cidr")


_peer_fields = fields(podSelector=validate_label_selector, namespaceSelector=validate_label_selector, ipBlock=_ip_block)


def _peer(peer: Object, path: Path) -> Errors:
    yield from _peer_fields(peer, path)
    if not peer:
        yield field.required(path, "needs a podSelector, a namespaceSelector or an ipBlock")
    elif "ipBlock" in peer and len(peer) > 1:
        yield field.forbidden(path, "an ipBlock cannot be combined with a selector")


def _policy_types(types: list[str], path: Path) -> Errors:
    if len(types) > len(_POLICY_TYPES):
        yield field.invalid(path, types, "may hold at most two types")
    else:
        yield from each(one_of(*_POLICY_TYPES))(types, path)


_rules = each(fields(ports=each(_port), to=each(_peer), **{"from": each(_peer)}))
_spec = fields(podSelector=validate_label_selector, ingress=_rules, egress=_rules, policyTypes=_policy_types)


def _ip_blocks(spec: Object) -> Iterator[tuple[Object, Path]]:
    for direction, side in (("ingress", "from"), ("egress", "to")):
        for position, rule in enumerate(spec.get(direction, ())):
            peers = _SPEC.child(direction).index(position).child(side)
            for index, peer in enumerate(rule.get(side, ())):
                if "ipBlock" in peer:
                    yield peer["ipBlock"], peers.index(index).child("ipBlock")


class NetworkPolicyStrategy(RatchetingStrategy):
    options = Options(namespaced=True, generation_fields=("spec",), finalizers_need_domain=True)

    def default(self, obj: Object) -> None:
        spec = obj["spec"]
        spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])
        for rule in (*spec.get("ingress", ()), *spec.get("egress", ())):
            for port in rule.get("ports", ()):
                port.setdefault("protocol", "TCP")

    def validate(self, obj: Object) -> Errors:
        yield from _spec(obj["spec"], _SPEC)

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        for block, path in _ip_blocks(obj["spec"]):
            yield from network.cidr_warnings(block.get("cidr", ""), path.child("cidr"))
            for position, text in enumerate(block.get("except", ())):
                yield from network.cidr_warnings(text, path.child("except").index(position))

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)


POD_SELECTOR = Column("Pod-Selector", lambda obj: show_selector(obj["spec"].get("podSelector")), "The pods it covers.")

NETWORK_POLICIES = GroupVersionResource("networking.k8s.io", "v1", "networkpolicies")
KINDS = [Kind(NETWORK_POLICIES, NetworkPolicyStrategy(), (NAME, POD_SELECTOR, AGE))]

"""Endpoints."""

from collections.abc import Iterator
from itertools import islice

from resources.kinds.core.services.validation import validate_service_port
from resources.kinds.kind import Kind
from resources.machinery import field, network, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import ENDPOINTS
from resources.machinery.validation import Errors, validate_syntax
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

_SUBSETS = Path("subsets")
_SHOWN = 3
_DEPRECATED = "v1 Endpoints is deprecated; its successor is EndpointSlice in discovery.k8s.io/v1"


def _addresses(obj: Object) -> Iterator[tuple[Object, Path]]:
    for position, subset in enumerate(obj.get("subsets", ())):
        for name in ("addresses", "notReadyAddresses"):
            for index, address in enumerate(subset.get(name, ())):
                yield address, _SUBSETS.index(position).child(name).index(index)


class EndpointsStrategy(Strategy):
    options = Options(namespaced=True, allow_create_on_update=True, finalizers_need_domain=True)

    def default(self, obj: Object) -> None:
        for subset in obj.get("subsets", ()):
            for port in subset.get("ports", ()):
                port.setdefault("protocol", "TCP")

    def validate(self, obj: Object) -> Errors:
        for position, subset in enumerate(obj.get("subsets", ())):
            path, ports = _SUBSETS.index(position), subset.get("ports", ())
            if "addresses" not in subset and "notReadyAddresses" not in subset:
                yield field.required(path, "a subset needs addresses or notReadyAddresses")
            for index, port in enumerate(ports):
                yield from validate_service_port(port, path.child("ports").index(index), needs_name=len(ports) > 1)
        for address, path in _addresses(obj):
            yield from network.validate_reachable_ip(address.get("ip", ""), path.child("ip"))
            for name, check in (("hostname", syntax.dns_label), ("nodeName", syntax.dns_subdomain)):
                if name in address:
                    yield from validate_syntax(check, address[name], path.child(name))

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        for address, path in _addresses(obj):
            yield from network.ip_warnings(address["ip"], path.child("ip"))

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)


def _ready_targets(subsets: list[Object]) -> Iterator[str]:
    for subset in subsets:
        hosts = [address["ip"] for address in subset.get("addresses", ())]
        if "ports" not in subset:
            yield from hosts
        for port in subset.get("ports", ()):
            yield from (f"[{host}]:{port['port']}" if ":" in host else f"{host}:{port['port']}" for host in hosts)


def _summary(obj: Object) -> str:
    if not (subsets := obj.get("subsets")):
        return "<none>"
    count = sum(len(subset.get("addresses", ())) * (len(subset.get("ports", ())) or 1) for subset in subsets)
    shown = ",".join(islice(_ready_targets(subsets), _SHOWN))
    return f"{shown} + {count - _SHOWN} more..." if count > _SHOWN else shown


KINDS = [
    Kind(
        ENDPOINTS,
        EndpointsStrategy(),
        (NAME, Column("Endpoints", _summary, "The ready addresses."), AGE),
        warning=_DEPRECATED,
    )
]

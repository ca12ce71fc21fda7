"""EndpointSlice."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from resources.kinds.cells import show_first, value_at
from resources.kinds.core.rules import (
    Rule,
    all_of,
    dns_label,
    dns_subdomain,
    each,
    fields,
    formed,
    one_of,
    qualified_name,
    repeats,
)
from resources.kinds.kind import Kind
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field, meta, network, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors, validate_immutable
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options

SHOWN = 3

_ENDPOINTS = Path("endpoints")
_MANAGED_BY = "endpointslice.kubernetes.io/managed-by"
# These copy addresses from pods and Endpoints, whose writers have been warned already.
_COPIERS = ("endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io")


def _at_most(limit: int, *rules: Rule) -> Rule:
    """A list whose items are looked into only if they are not too many."""

    def validate(items: list[Any], path: Path) -> Errors:
        yield from (field.too_many(path, len(items), limit),) if len(items) > limit else all_of(*rules)(items, path)

    return validate


def _unique_names(items: list[Object], path: Path) -> Errors:
    for position, name in repeats(item["name"] for item in items):
        yield field.duplicate(path.index(position).child("name"), name)


def _ip_addresses(version: int, addresses: list[str], path: Path) -> Errors:
    for position, text in enumerate(addresses):
        address = network.parse_ip(text)
        if version == 6 and address is not None and str(address) != text:
            yield field.invalid(path.index(position), text, f"must be in its standard form, {address}")
            continue
        if address is not None and address.version != version:
            yield field.invalid(path, text, f"must be an IPv{version} address")
        yield from network.validate_reachable_ip(text, path.index(position))


def _domain_name(text: str, path: Path) -> Errors:
    name = text.removesuffix(".")
    if not text:
        yield field.required(path)
    elif syntax.dns_subdomain(name) or "." not in name or any(map(syntax.dns_label, name.split("."))):
        yield field.invalid(path, text, "must be a domain name of two or more labels, such as db.example.com")


def _hints(name: Rule) -> Rule:
    return _at_most(8, each(fields(name=name)), _unique_names)


def _slice(addresses: Rule) -> Rule:
    endpoint = fields(
        "addresses",
        addresses=all_of(_at_most(100), addresses),
        hostname=dns_label,
        nodeName=dns_subdomain,
        hints=fields(forZones=_hints(formed(syntax.label_value)), forNodes=_hints(dns_subdomain)),
    )
    port = fields(
        name=lambda name, path: dns_label(name, path) if name else (),
        protocol=one_of(*network.PROTOCOLS),
        appProtocol=qualified_name,
    )
    return fields(
        "addressType",
        addressType=one_of("FQDN", "IPv4", "IPv6"),
        endpoints=_at_most(1000, each(endpoint)),
        ports=_at_most(20_000, each(port), _unique_names),
    )


_BY_ADDRESS_TYPE = {
    "FQDN": _slice(each(_domain_name)),
    "IPv4": _slice(partial(_ip_addresses, 4)),
    "IPv6": _slice(partial(_ip_addresses, 6)),
}
_OF_UNKNOWN_TYPE = _slice(all_of())


class EndpointSliceStrategy(RatchetingStrategy):
    options = Options(
        namespaced=True,
        generation_fields=("addressType", "endpoints", "ports", "metadata.labels"),
        finalizers_need_domain=True,
    )

    def default(self, obj: Object) -> None:
        for port in obj.get("ports") or ():
            port.setdefault("name", "")
            port.setdefault("protocol", "TCP")

    def prepare_for_create(self, obj: Object) -> None:
        for endpoint in obj.get("endpoints") or ():
            endpoint.pop("deprecatedTopology", None)

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        if obj.get("endpoints") != old.get("endpoints"):
            self.prepare_for_create(obj)

    def validate(self, obj: Object) -> Errors:
        yield from _BY_ADDRESS_TYPE.get(obj["addressType"], _OF_UNKNOWN_TYPE)(obj, Path())

    def validate_change(self, obj: Object, old: Object) -> Errors:
        yield from validate_immutable(obj["addressType"], old["addressType"], Path("addressType"))

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        if obj["addressType"] == "FQDN":
            yield "addressType: FQDN endpoints are deprecated"
        yield from _address_warnings(obj)

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return _address_warnings(obj)


def _address_warnings(obj: Object) -> Iterator[str]:
    if obj["addressType"] == "FQDN" or meta.labels(obj).get(_MANAGED_BY) in _COPIERS:
        return
    for position, endpoint in enumerate(obj.get("endpoints") or ()):
        for index, address in enumerate(endpoint.get("addresses") or ()):
            yield from network.ip_warnings(address, _ENDPOINTS.index(position).child("addresses").index(index))


def _ports(obj: Object) -> str:
    return show_first([str(port.get("port", port["name"])) for port in obj.get("ports") or ()], SHOWN) or "<unset>"


def _endpoints(obj: Object) -> str:
    addresses = [address for endpoint in obj.get("endpoints") or () for address in endpoint.get("addresses") or ()]
    return show_first(addresses, SHOWN) or "<unset>"


COLUMNS = (
    NAME,
    Column("AddressType", value_at("addressType"), "The type of every address in the slice."),
    Column("Ports", _ports, "The ports of each endpoint."),
    Column("Endpoints", _endpoints, "The addresses in the slice."),
    AGE,
)

KINDS = [Kind(GroupVersionResource("discovery.k8s.io", "v1", "endpointslices"), EndpointSliceStrategy(), COLUMNS)]

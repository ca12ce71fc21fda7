"""IPAddress and ServiceCIDR. Services take their addresses without them."""

from ipaddress import IPv6Address, ip_address, ip_network

from resources.kinds.core.rules import dns_subdomain, each, fields, holds, path_segment
from resources.kinds.kind import Kind, status_alone
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors, validate_changes, validate_immutable
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

_PARENT, _CIDRS = Path("spec.parentRef"), Path("spec.cidrs")
_parent = fields(
    "resource", "name", group=dns_subdomain, resource=path_segment, name=path_segment, namespace=path_segment
)


class IPAddressStrategy(RatchetingStrategy):
    options = Options(namespaced=False, finalizers_need_domain=True)

    def check_name(self, name: str) -> str | None:
        try:
            canonical = str(ip_address(name))
        except ValueError:
            return "must be an IP address"
        return None if name == canonical else f"must be in canonical form, {canonical}"

    def validate(self, obj: Object) -> Errors:
        if (parent := obj["spec"].get("parentRef")) is None:
            yield field.required(_PARENT)
        else:
            yield from _parent(parent, _PARENT)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        yield from validate_immutable(obj["spec"].get("parentRef"), old["spec"].get("parentRef"), _PARENT)


def _family(text: str) -> int | None:
    """The IP version of a block, provided that it is in its standard form."""
    try:
        block = ip_network(text)
    except ValueError:
        return None
    start = block.network_address
    is_ambiguous = isinstance(start, IPv6Address) and (start.ipv4_mapped or start.scope_id)
    return block.version if str(block) == text and not is_ambiguous else None


_blocks = each(holds(_family, "must be a CIDR block in its standard form, such as 10.1.2.0/24 or 2001:db8::/64"))


class ServiceCIDRStrategy(Strategy):
    options = Options(namespaced=False, reset_fields=("status",), finalizers_need_domain=True)

    def validate(self, obj: Object) -> Errors:
        blocks = obj["spec"].get("cidrs", [])
        if not blocks:
            yield field.required(_CIDRS)
        elif len(blocks) > 2:
            yield field.invalid(_CIDRS, blocks, "may hold at most two blocks")
        elif errors := list(_blocks(blocks, _CIDRS)):
            yield from errors
        elif len(set(map(_family, blocks))) < len(blocks):
            yield field.invalid(_CIDRS, blocks, "may hold at most one block of each IP family")

    def validate_update(self, obj: Object, old: Object) -> Errors:
        """The only change allowed is to add a block of the other family."""
        blocks, before = obj["spec"].get("cidrs", []), old["spec"].get("cidrs", [])
        is_extended = (len(before), len(blocks)) == (1, 2)
        if not is_extended and len(blocks) != len(before):
            yield from validate_immutable(blocks, before, _CIDRS)
            return
        for position, block in enumerate(before):
            yield from validate_immutable(blocks[position], block, _CIDRS.index(position))
        if is_extended and blocks[0] == before[0]:
            yield from validate_changes(self.validate, obj, old)


def _show_parent(address: Object) -> str:
    if (parent := address["spec"].get("parentRef")) is None:
        return "<none>"
    resource = GroupVersionResource(parent.get("group", ""), "", parent.get("resource", "")).group_resource
    return "/".join(filter(None, (resource.lower(), parent.get("namespace"), parent.get("name"))))


PARENT = Column("ParentRef", _show_parent, "The object that holds the address.")
CIDRS = Column("CIDRs", lambda obj: ",".join(obj["spec"].get("cidrs", ())), "The ranges of addresses.")

IP_ADDRESSES = GroupVersionResource("networking.k8s.io", "v1", "ipaddresses")
SERVICE_CIDRS = IP_ADDRESSES._replace(resource="servicecidrs")
KINDS = [
    Kind(IP_ADDRESSES, IPAddressStrategy(), (NAME, PARENT)),
    Kind(SERVICE_CIDRS, ServiceCIDRStrategy(), (NAME, CIDRS, AGE), status_alone(ServiceCIDRStrategy())),
]

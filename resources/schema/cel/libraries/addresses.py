"""IP addresses and CIDR blocks. Unlike Kubernetes' older fields, these refuse leading zeros and IPv4-mapped forms."""

import re
from ipaddress import IPv4Interface, IPv6Address, IPv6Interface, ip_address, ip_interface

from resources.machinery.network import Address
from resources.schema.cel.libraries.overloads import overload, succeeds

IP = "net.IP"
CIDR = "net.CIDR"

_ADDRESS = re.compile(r"[0-9a-fA-F:.]{2,45}")
_BLOCK = re.compile(r"([^/]{2,45})/(0|[1-9][0-9]{0,2})")


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode()


def _address(value: str | bytes) -> Address:
    if not _ADDRESS.fullmatch(text := _text(value)):
        raise ValueError("an IP address must look like 10.1.2.3 or 2001:db8::1, without a zone")
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        raise ValueError("an IP address may not be an IPv4-mapped IPv6 address")
    return address


def _block(value: str | bytes) -> IPv4Interface | IPv6Interface:
    if not (parts := _BLOCK.fullmatch(_text(value))):
        raise ValueError("a CIDR block must look like 10.1.2.0/24 or 2001:db8::/64")
    return ip_interface(f"{_address(parts[1])}/{parts[2]}")


def _is_link_local_multicast(value: bytes) -> bool:
    packed = _address(value).packed
    return packed[:3] == b"\xe0\0\0" if len(packed) == 4 else packed[0] == 0xFF and packed[1] & 0x0F == 2


def _is_global_unicast(value: bytes) -> bool:
    address = _address(value)
    special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not special and value != b"255.255.255.255"


def _contains_ip(block: bytes, address: str | bytes) -> bool:
    return _address(address) in _block(block).network


def _contains_cidr(outer: bytes, inner: str | bytes) -> bool:
    wide, narrow = _block(outer).network, _block(inner).network
    return wide.prefixlen <= narrow.prefixlen and narrow.network_address in wide


OVERLOADS = [
    overload(f"ip(string) -> {IP}", lambda text: str(_address(text)).encode()),
    overload("isIP(string) -> bool", succeeds(_address)),
    overload("ip.isCanonical(string) -> bool", lambda text: str(_address(text)) == text),
    overload(f"{IP} .family() -> int", lambda ip: _address(ip).version),
    overload(f"{IP} .isUnspecified() -> bool", lambda ip: _address(ip).is_unspecified),
    overload(f"{IP} .isLoopback() -> bool", lambda ip: _address(ip).is_loopback),
    overload(f"{IP} .isLinkLocalUnicast() -> bool", lambda ip: _address(ip).is_link_local),
    overload(f"{IP} .isLinkLocalMulticast() -> bool", _is_link_local_multicast),
    overload(f"{IP} .isGlobalUnicast() -> bool", _is_global_unicast),
    overload(f"cidr(string) -> {CIDR}", lambda text: str(_block(text)).encode()),
    overload("isCIDR(string) -> bool", succeeds(_block)),
    *(overload(f"{CIDR} .containsIP({kind}) -> bool", _contains_ip) for kind in ("string", IP)),
    *(overload(f"{CIDR} .containsCIDR({kind}) -> bool", _contains_cidr) for kind in ("string", CIDR)),
    overload(f"{CIDR} .ip() -> {IP}", lambda cidr: str(_block(cidr).ip).encode()),
    overload(f"{CIDR} .masked() -> {CIDR}", lambda cidr: str(_block(cidr).network).encode()),
    overload(f"{CIDR} .prefixLength() -> int", lambda cidr: _block(cidr).network.prefixlen),
]

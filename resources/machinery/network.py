"""Ports, IP addresses and CIDR blocks."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_interface

from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.validation import Errors, validate_syntax

Address = IPv4Address | IPv6Address

PROTOCOLS = ("SCTP", "TCP", "UDP")
_LEADING_ZEROS = re.compile(r"(?<![^.:/])0+(?=[0-9a-fA-F])")
_CIDR = re.compile(r"([^/]+)/0*([0-9]{1,3})")
_port_name = syntax.matching(
    r"(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*", 15, "must be lower-case letters and digits joined by '-', with a letter"
)


def _parse_as_written(text: str) -> Address | None:
    try:
        return None if "%" in text else ip_address(_LEADING_ZEROS.sub("", text))
    except ValueError:
        return None


def parse_ip(text: str) -> Address | None:
    """As Kubernetes reads its older fields: leading zeros mean nothing, and an IPv4-mapped address is IPv4."""
    address = _parse_as_written(text)
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address


def parse_cidr(text: str) -> tuple[Address, int] | None:
    """The address and the length of the prefix."""
    parts = _CIDR.fullmatch(text)
    if not parts or (address := _parse_as_written(parts[1])) is None or int(parts[2]) > address.max_prefixlen:
        return None
    return address, int(parts[2])


def validate_port(number: int, path: Path) -> Errors:
    if not 1 <= number <= 65535:
        yield field.invalid(path, number, "must be between 1 and 65535")


def validate_port_name(name: str, path: Path) -> Errors:
    return validate_syntax(_port_name, name, path)


def validate_port_or_name(value: int | str, path: Path) -> Errors:
    return validate_port_name(value, path) if isinstance(value, str) else validate_port(value, path)


def validate_ip(text: str, path: Path) -> Errors:
    if parse_ip(text) is None:
        yield field.invalid(path, text, "must be an IP address, such as 10.1.2.3 or 2001:db8::1")


def validate_cidr(text: str, path: Path) -> Errors:
    if parse_cidr(text) is None:
        yield field.invalid(path, text, "must be a CIDR block, such as 10.1.2.0/24 or 2001:db8::/64")


def validate_reachable_ip(text: str, path: Path) -> Errors:
    """An address to which another machine can send traffic."""
    address = parse_ip(text)
    if address is None:
        yield from validate_ip(text, path)
    elif address.is_unspecified or address.is_loopback or address.is_link_local or _is_local_multicast(address):
        yield field.invalid(path, text, "may not be an unspecified, loopback or link-local address")


def _is_local_multicast(address: Address) -> bool:
    if address.version == 4:
        return address.packed[:3] == bytes((224, 0, 0))
    return address.is_multicast and address.packed[1] & 0x0F == 2


def ip_warnings(text: str, path: Path) -> Iterator[str]:
    if (address := parse_ip(text)) is not None and str(address) != text:
        yield f"{path}: write {field.show(text)} in its standard form, {field.show(str(address))}"


def cidr_warnings(text: str, path: Path) -> Iterator[str]:
    if (block := parse_cidr(text)) and (standard := str(ip_interface(block).network)) != text:
        yield f"{path}: {field.show(text)} is read as {field.show(standard)}; write it in that form"

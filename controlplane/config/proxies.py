"""What the settings say about a reverse proxy: the URL that it presents, and whose X-Forwarded-For counts."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

UNIX = "unix"  # stands for the peer of a Unix socket, which has no address
_MOST_HOPS = 16
_URL = re.compile(r"https://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[\w.~-]+)*/?", re.ASCII)
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")


def external_url(text: object) -> str:
    """As a browser writes it, with no slash at its end. Raises ValueError."""
    if not isinstance(text, str) or not _URL.fullmatch(text):
        raise ValueError(f"must be a URL such as https://example.com or https://example.com:8443/prefix, not {text!r}")
    parts = urlsplit(text)
    host = parts.netloc.removesuffix(":443") if parts.port == 443 else parts.netloc
    return f"https://{host.lower()}{parts.path.removesuffix('/')}"


def is_at(url: str, external_url: str) -> bool:
    """Whether an Origin or a Referer has the origin of the external URL."""
    return bool(external_url) and url.split("/")[:3] == external_url.split("/")[:3]


@cache
def networks(trusted: tuple[str, ...]) -> list[IPv4Network | IPv6Network]:
    """Raises ValueError."""
    try:
        return [ip_network(each) for each in trusted if each != UNIX]
    except ValueError as error:
        raise ValueError(f"must be addresses, networks such as 10.0.0.0/8, or {UNIX}: {error}") from None


def route(scope: Mapping[str, Any], trusted: Sequence[str]) -> list[str]:
    """The caller's address, and then those of the trusted proxies that the request passed.

    Each proxy appends its peer to X-Forwarded-For. The header is read from the right, as far as the first address
    that is no trusted proxy's, because whatever stands before that was written by the caller.
    """
    hops = [scope["client"][0]]
    claims = b",".join(value for name, value in scope["headers"] if name == b"x-forwarded-for")
    for claim in reversed(claims.rsplit(b",", _MOST_HOPS)[-_MOST_HOPS:]):
        if not _is_trusted(hops[0], trusted) or (address := parse_address(claim.decode("latin-1").strip())) is None:
            break
        hops.insert(0, str(address))
    return hops


def parse_address(text: str) -> IPv4Address | IPv6Address | None:
    """Without the port that some proxies add, a zone, or the IPv6 form that a dual-stack socket gives to IPv4."""
    if with_port := _WITH_PORT.fullmatch(text):
        text = with_port[1] or with_port[2]
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def network_of(text: str) -> str:
    """What counts as one caller's address. Whoever has one IPv6 address has the whole of its /64."""
    address = parse_address(text)
    return str(IPv6Network((int(address), 64), strict=False) if isinstance(address, IPv6Address) else address or text)


def _is_trusted(peer: str, trusted: Sequence[str]) -> bool:
    if not peer:
        return UNIX in trusted
    address = parse_address(peer)
    return address is not None and any(address in network for network in networks(tuple(trusted)))

"""The ranges from which services draw their addresses and ports. A wrong one raises ValueError."""

import re
from contextlib import suppress
from ipaddress import IPv4Network

CLUSTER_IPS, NODE_PORTS = "10.96.0.0/16", "30000-32767"
_PORTS = re.compile(r"(\d{1,5})(?:([-+])(\d{1,5}))?", re.ASCII)


def cluster_ips(text: object) -> IPv4Network:
    with suppress(ValueError):
        if isinstance(text, str) and (network := IPv4Network(text.strip(), strict=False)).prefixlen <= 29:
            return network
    raise ValueError(f"must be one IPv4 network of at least 8 addresses, such as {CLUSTER_IPS}, not {text!r}")


def node_ports(text: object) -> range:
    """From `FIRST-LAST`, `FIRST+MORE` or one port."""
    if isinstance(text, str) and (found := _PORTS.fullmatch(text.strip())):
        first = int(found[1])
        last = int(found[3]) if found[2] == "-" else first + int(found[3] or 0)
        if 0 < first <= last <= 65_535:
            return range(first, last + 1)
    raise ValueError(f"must be a range of ports, such as {NODE_PORTS}, not {text!r}")

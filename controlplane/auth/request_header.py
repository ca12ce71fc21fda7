"""The user whom an authenticating proxy names in headers. From any other address, those headers mean nothing."""

from collections.abc import Sequence
from ipaddress import ip_network
from urllib.parse import unquote

from controlplane.auth import external
from controlplane.auth.impersonation import Headers
from controlplane.config import proxies
from controlplane.config.options import Config
from resources.machinery.errors import Unauthorized
from resources.registry.access import User


class AuthenticatingProxy:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._networks = [ip_network(each) for each in config.requestheader_allowed_addresses]

    def user_of(self, peer: str, headers: Headers) -> User | None:
        """`peer` is the other end of the connection, and never comes from a header. Raises Unauthorized."""
        if not self._is_trusted(peer):
            return None
        config = self._config
        if not (name := _single(headers, config.requestheader_username_headers)):
            return None
        groups = [group for header in config.requestheader_group_headers for group in _values(headers, header)]
        extra: dict[str, tuple[str, ...]] = {}
        for prefix in map(str.lower, config.requestheader_extra_headers_prefix):
            for header in dict.fromkeys(header.decode("latin-1") for header, _ in headers):
                if header.startswith(prefix) and (key := unquote(header.removeprefix(prefix))):
                    extra[key] = (*extra.get(key, ()), *_values(headers, header))
        return external.admitted(User(name, tuple(groups), _single(headers, config.requestheader_uid_headers), extra))

    def _is_trusted(self, peer: str) -> bool:
        address = proxies.parse_address(peer)  # A Unix socket has none.
        return address is not None and any(address in network for network in self._networks)


def _values(headers: Headers, name: str) -> list[str]:
    wanted = name.lower().encode()
    try:
        return [value.decode() for header, value in headers if header == wanted]
    except UnicodeDecodeError:
        raise Unauthorized(f"the header {name} is not valid UTF-8") from None


def _single(headers: Headers, names: Sequence[str]) -> str:
    """The first of these headers that has a value."""
    for name in names:
        values = _values(headers, name)
        if len(values) > 1:  # A proxy that appends its own to the caller's would let the caller choose.
            raise Unauthorized(f"the header {name} is given more than once")
        if any(values):
            return values[0]
    return ""

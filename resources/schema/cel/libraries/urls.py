"""Absolute URLs and absolute paths, read as Go reads them."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus, unquote_to_bytes

from resources.schema.cel.libraries.overloads import overload
from resources.schema.custom.addresses import is_request_uri

URL = "kubernetes.URL"

_BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")
_SCHEME = re.compile(r"([a-zA-Z][-a-zA-Z0-9+.]*+):")
_PORT = re.compile(r"(?::[0-9]*+)?")
_ESCAPED_PATH = re.compile(r"[-\w.~!$&'()*+,;=:@\[\]%/]*+", re.ASCII)


class _Parts(NamedTuple):
    scheme: str
    host: str
    path: str
    query: str


def _split(text: str) -> _Parts:
    rest, _, query = text.partition("?")
    scheme = host = ""
    if found := _SCHEME.match(rest):
        scheme, rest = found[1].lower(), rest[found.end() :]
        if not rest.startswith("/"):
            return _Parts(scheme, "", "", query)
    if rest.startswith("//") and (scheme or not rest.startswith("///")):
        authority, slash, path = rest[2:].partition("/")
        host, rest = unquote(authority.rpartition("@")[2]), slash + path
    return _Parts(scheme, host, rest, query)


def _url(text: str) -> bytes:
    if not is_request_uri(text) or _BAD_ESCAPE.search(text.partition("#")[2]):
        raise ValueError("a URL must be absolute, such as https://example.com/path, or an absolute path")
    scheme = _split(text).scheme
    return (scheme + text[len(scheme) :]).encode()


def _parts(url: bytes) -> _Parts:
    return _split(url.decode().partition("#")[0])


def _name_and_port(url: bytes) -> tuple[str, str]:
    host, port = _parts(url).host, ""
    if ":" in host and _PORT.fullmatch(host, host.rfind(":")):
        host, _, port = host.rpartition(":")
    return host[1:-1] if host.startswith("[") and host.endswith("]") else host, port


def _escaped_path(url: bytes) -> str:
    path = _parts(url).path
    return path if _ESCAPED_PATH.fullmatch(path) else quote(unquote_to_bytes(path), safe="$&+,/:;=@")


def _query(url: bytes) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in _parts(url).query.split("&"):
        if pair and ";" not in pair and not _BAD_ESCAPE.search(pair):
            key, _, value = pair.partition("=")
            values.setdefault(unquote_plus(key), []).append(unquote_plus(value))
    return values


OVERLOADS = [
    overload(f"url(string) -> {URL}", _url),
    overload("isURL(string) -> bool", is_request_uri),
    overload(f"{URL} .getScheme() -> string", lambda url: _parts(url).scheme),
    overload(f"{URL} .getHost() -> string", lambda url: _parts(url).host),
    overload(f"{URL} .getHostname() -> string", lambda url: _name_and_port(url)[0]),
    overload(f"{URL} .getPort() -> string", lambda url: _name_and_port(url)[1]),
    overload(f"{URL} .getEscapedPath() -> string", _escaped_path),
    overload(f"{URL} .getQuery() -> map<string,list<string>>", _query),
]

"""Reads REDIS_URL as redis-py does, for Celery's connections and our own alike. No error quotes a value from it."""

import math
import os
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from redis import ConnectionPool, RedisError
from redis.connection import URL_QUERY_ARGUMENT_PARSERS, parse_url

PATIENCE_SECONDS = 5
_FILE_OPTIONS = {"ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile"}
# redis-py passes any other name on as well, but its remaining arguments take Python objects, which no URL can hold.
_OPTIONS = {
    *URL_QUERY_ARGUMENT_PARSERS,
    *_FILE_OPTIONS,
    *("client_name", "decode_responses", "encoding", "encoding_errors", "lib_name", "lib_version", "password"),
    *("ssl_ca_data", "ssl_cert_reqs", "ssl_ciphers", "ssl_password", "username"),
}
_SHAPE = "REDIS_URL must look like redis://:PASSWORD@HOST:PORT/NUMBER, rediss:// for TLS, or unix:///PATH?db=NUMBER"


def pool_options(url: str) -> dict[str, Any]:
    """The arguments of redis-py's ConnectionPool."""
    options: dict[str, Any] = {"socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
    if urlsplit(url).scheme != "unix":
        options["socket_keepalive"] = True
    options |= parse_url(url)  # type: ignore[no-untyped-call]
    options.pop("decode_responses", None)  # Each client knows which it needs.
    return options


def shown(url: str) -> str:
    """The address, without credentials or options."""
    options = pool_options(url)
    address = urlsplit(url).netloc.rpartition("@")[2] if "host" in options else "localhost"
    return f"redis://{address}/{options.get('db', 0)}"


def check(url: str) -> None:
    """Raises ImproperlyConfigured. It makes no connection."""
    if not _has_address(url):
        raise ImproperlyConfigured(_SHAPE)
    address, _, query = url.partition("?")
    for name, (value, *_) in parse_qs(query).items():
        if name not in _OPTIONS and "@" in query:  # The name may be part of a password with an unescaped "?".
            raise ImproperlyConfigured(f"{_SHAPE}, with special characters percent-encoded")
        if fault := _fault(address, name, value):
            raise ImproperlyConfigured(f"the option {name!r} in REDIS_URL {fault}")


def _has_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        if parts.scheme == "unix":
            return url.startswith("unix://") and bool(parts.path)
        number = int(parts.path.removeprefix("/") or 0)
        return parts.scheme in ("redis", "rediss") and bool(parts.hostname) and parts.port != 0 and number >= 0
    except ValueError:  # whose message may quote the password
        return False


def _fault(address: str, name: str, value: str) -> str:
    if name not in _OPTIONS:
        return "is not one that redis-py takes from a URL"
    try:
        options = pool_options(f"{address}?{urlencode({name: value})}")
        ConnectionPool(**options).make_connection()
    except TypeError:
        return f"does not apply to a {urlsplit(address).scheme}:// connection"
    except (ValueError, LookupError, RedisError):
        return "has a value that redis-py does not accept"
    if name in _FILE_OPTIONS and not os.access(value, os.R_OK):
        return "names a file that cannot be read"
    if name in ("socket_timeout", "socket_connect_timeout") and not 0 < options[name] < math.inf:
        return "must be a number of seconds above 0"
    return "must not be negative" if name == "db" and options[name] < 0 else ""

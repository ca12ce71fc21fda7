"""Where a webhook is called: a URL or a service. Conversion and admission webhooks share this form."""

import re
from urllib.parse import urlsplit

from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.network import validate_port
from resources.machinery.validation import Errors

_MALFORMED = re.compile(r"[\x00-\x1f\x7f]|^[^?]*%(?![0-9A-Fa-f]{2})|^[: ]")
_NOT_IN_HOST = re.compile(r"[ \\^`{|}]")


def default_client_config(config: Object) -> None:
    if "service" in config:
        config["service"].setdefault("port", 443)


def validate_client_config(config: Object, path: Path) -> Errors:
    if ("url" in config) == ("service" in config):
        yield field.required(path, "set exactly one of url and service")
    elif "url" in config:
        yield from _validate_url(config["url"], path.child("url"))
    else:
        yield from _validate_service(config["service"], path.child("service"))


def _validate_url(text: str, path: Path) -> Errors:
    """The URL may hold a password, so no message shows it."""
    try:
        url = urlsplit(text)
    except ValueError:
        url = None
    if url is None or _MALFORMED.search(text) or not _is_host(host := url.netloc.rpartition("@")[2]):
        yield field.required(path, "must be a URL of the form https://host[:port][/path]")
        return
    for broken, fault in (
        (url.scheme != "https", "must start with https://"),
        (not host, "must name a host"),
        ("@" in url.netloc, "may not hold a user or a password"),
        (url.fragment, "may not have a fragment"),
        (url.query, "may not have a query"),
    ):
        if broken:
            yield field.invalid(path, field.OMITTED, fault)


def _is_host(host: str) -> bool:
    _, colon, port = host.rpartition("]")[2].rpartition(":")
    return not _NOT_IN_HOST.search(host) and not (colon and port.strip("0123456789"))


def _validate_service(service: Object, path: Path) -> Errors:
    for name in ("name", "namespace"):
        if not service.get(name):
            yield field.required(path.child(name))
    yield from validate_port(service["port"], path.child("port"))
    text, here = service.get("path", ""), path.child("path")
    if text in ("", "/"):
        return
    if not text.startswith("/"):
        yield field.invalid(here, text, "must start with '/'")
    for position, segment in enumerate(text[1:].removesuffix("/").split("/")):
        if fault := syntax.dns_subdomain(segment):
            yield field.invalid(here, text, f"segment[{position}]: {fault}")

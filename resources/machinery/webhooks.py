"""The one caller of webhooks, for conversion and for admission.

Exchanges run on one event loop, because only there can a deadline cover a whole exchange, however slowly the other
side trickles its reply. They use httpx's bare transport, which knows no proxies, redirects, cookies or compression.
The caller of a slow webhook gives up its `slots`.
"""

import asyncio
import base64
import math
import os
import posixpath
import re
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import orjson

from resources.concurrency import slots
from resources.concurrency.event_loop import require_thread, wait
from resources.machinery import documents, limits, trust
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object

if TYPE_CHECKING:
    import httpx

MOST_IN_FLIGHT = 128  # to each webhook; further calls wait for as long as their timeout allows
IDLE_CONNECTIONS = 16
SLOW_SECONDS = 0.25
MOST_RETRIES = 10
_SERVICE = re.compile(
    r"([a-z0-9-]+/[a-z0-9-]+)(?::([0-9]{1,5}))?=(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9._-]+):([0-9]{1,5})", re.ASCII
)

_calls: dict[str, "_Calls"] = {}  # by URL; only the loop touches them
_starting = threading.Lock()


class WebhookError(Exception):
    """The webhook could not be reached, or its reply cannot be used."""


class _Busy(WebhookError):
    """The webhook asked to be called again after some seconds."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class _Endpoint(NamedTuple):
    url: str
    ca_bundle: str
    service: str  # the name that the certificate must hold, if it is not the URL's host


@dataclass
class _Calls:
    began: list[float] = field(default_factory=list)  # of each call that has yet to end, oldest first
    limit: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MOST_IN_FLIGHT))


def parse_services(text: str) -> dict[str, str]:
    """Read `NAMESPACE/NAME[:PORT]=HOST:PORT,...`. Raises ValueError."""
    services = {}
    for entry in filter(None, map(str.strip, text.split(","))):
        found = _SERVICE.fullmatch(entry)
        if not found or not all(0 < int(port) < 65536 for port in found.group(2, 4) if port):
            raise ValueError(f"a webhook service must be given as NAMESPACE/NAME[:PORT]=HOST:PORT, not {entry!r}")
        name, port, host, host_port = found.groups()
        services[f"{name}:{int(port)}" if port else name] = f"{host}:{host_port}"
    return services


def call(services: Mapping[str, str], client_config: Object, review: Object, timeout: float) -> Object:
    """Post the review and return the reply, which may be twice its size and one largest body more.

    `services` says where each service listens, as `parse_services` gives it. An entry with no port is for every port.
    """
    return wait(start(services, client_config, review, timeout))


def start(services: Mapping[str, str], client_config: Object, review: Object, timeout: float) -> Future[Object]:
    """Begin a `call`. Every WebhookError comes through the future."""
    require_thread()  # A verb that left the event loop after the call would make it a second time.
    with _starting:
        loop = _loop()
    endpoint = partial(_endpoint, services, client_config)
    work = _call(endpoint, orjson.dumps(review), timeout, time.monotonic() + timeout, slots.held.get())
    return asyncio.run_coroutine_threadsafe(work, loop)


async def _call(
    find: Callable[[], _Endpoint], body: bytes, timeout: float, deadline: float, held: Sequence[slots.Slot]
) -> Object:
    endpoint = find()
    try:
        async with asyncio.timeout(deadline - time.monotonic()), _in_flight(endpoint.url, held):
            raw = await _exchange_with_retries(endpoint, body, timeout)
    except TimeoutError:
        raise WebhookError(f"it did not answer within {timeout:.3g} s") from None
    try:
        reply = documents.read_json(raw).value
    except StatusError:  # whose message may quote the reply, and so a Secret
        reply = None
    if not isinstance(reply, dict):
        raise WebhookError("its reply is not a JSON object")
    return reply


def _endpoint(services: Mapping[str, str], client_config: Object) -> _Endpoint:
    ca_bundle = client_config.get("caBundle") or ""
    if not (service := client_config.get("service")):
        return _Endpoint(client_config.get("url") or "", ca_bundle, "")
    name, port = f"{service['namespace']}/{service['name']}", service.get("port", 443)
    if not (address := services.get(f"{name}:{port}") or services.get(name)):
        raise WebhookError(f"the service {name}:{port} has no address; give it one with --webhook-services")
    url = f"https://{address}/{service.get('path', '').removeprefix('/')}"
    return _Endpoint(url, ca_bundle, f"{service['name']}.{service['namespace']}.svc")


@asynccontextmanager
async def _in_flight(url: str, held: Sequence[slots.Slot]) -> AsyncIterator[None]:
    """The caller loses what it holds once any call to this webhook proves slow."""
    calls = _calls.get(url) or _calls.setdefault(url, _Calls())
    calls.began.append(now := time.monotonic())
    patience = calls.began[0] + SLOW_SECONDS - now
    timers = [asyncio.get_running_loop().call_later(patience, slot.give_up) for slot in held]
    try:
        async with calls.limit:
            yield
    finally:
        for timer in timers:
            timer.cancel()
        calls.began.remove(now)
        if not calls.began:
            del _calls[url]


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="webhooks", daemon=True).start()
    return loop


@lru_cache(64)
def _transport(ca_bundle: str, service: str) -> "httpx.AsyncHTTPTransport":
    """Each service has its own, since a connection that is used again is not checked against a name again."""
    import httpx

    try:
        tls = trust.client_context(base64.b64decode(ca_bundle))
    except ValueError:
        raise WebhookError("its caBundle holds no certificate in PEM form") from None
    tls.hostname_checks_common_name = False
    return httpx.AsyncHTTPTransport(verify=tls, limits=httpx.Limits(max_keepalive_connections=IDLE_CONNECTIONS))


def _forget_parent() -> None:
    """A forked worker has neither the loop's thread nor the right to its connections."""
    _loop.cache_clear()
    _calls.clear()
    _transport.cache_clear()


os.register_at_fork(after_in_child=_forget_parent)


async def _exchange_with_retries(endpoint: _Endpoint, body: bytes, timeout: float) -> bytes:
    for _ in range(MOST_RETRIES):
        try:
            return await _exchange(endpoint, body, timeout)
        except _Busy as busy:
            await asyncio.sleep(busy.seconds)
    return await _exchange(endpoint, body, timeout)


def _with_clean_path(text: str) -> "httpx.URL":
    """Kubernetes calls `//a/../check/` as `/check`, and a webhook's router may know only that spelling."""
    import httpx

    url = httpx.URL(text)
    path = url.raw_path.partition(b"?")[0]
    return url.copy_with(raw_path=posixpath.normpath(b"/" + path.lstrip(b"/")))


async def _exchange(endpoint: _Endpoint, body: bytes, timeout: float, with_slash: bool = False) -> bytes:
    import httpx

    headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "controlplane"}
    try:
        request = httpx.Request(
            "POST",
            endpoint.url if with_slash else _with_clean_path(endpoint.url),
            params={"timeout": f"{math.ceil(timeout)}s"},
            content=body,
            headers=headers | ({"Host": endpoint.service} if endpoint.service else {}),
            extensions={"sni_hostname": endpoint.service or None},
        )
        if request.url.scheme != "https":
            raise WebhookError("its URL does not start with https://")
        transport = _transport(endpoint.ca_bundle, endpoint.service)
        async with aclosing(await transport.handle_async_request(request)) as response:
            # A Django view at `validate/` knows only that spelling, which release 0.1.0 called.
            lacks_slash = (
                response.status_code in (301, 308, 404) and endpoint.url.endswith("/") and request.url.path != "/"
            )
            if with_slash or not lacks_slash:
                return await _read(response, limits.BODY_BYTES + 2 * len(body))
        return await _exchange(endpoint, body, timeout, with_slash=True)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError, ExceptionGroup) as error:
        raise WebhookError(f"the call to {endpoint.url} failed: {str(error) or type(error).__name__}") from None


async def _read(response: "httpx.Response", most_bytes: int) -> bytes:
    if not 200 <= response.status_code <= 206:
        why = f"it answered with the HTTP status {response.status_code}"
        delay = response.headers.get("Retry-After", "")
        if (response.status_code == 429 or response.is_server_error) and re.fullmatch(r"[0-9]{1,9}", delay):
            raise _Busy(why, int(delay))
        raise WebhookError(why)
    raw = bytearray()
    async for piece in response.aiter_raw():
        raw += piece
        if len(raw) > most_bytes:
            raise WebhookError(f"its reply is larger than the limit of {most_bytes} bytes")
    return bytes(raw)

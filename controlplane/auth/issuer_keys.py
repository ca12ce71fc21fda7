"""An issuer's discovery document and signing keys, fetched on first use and then kept fresh.

One fetch runs at a time, on a thread of its own. Only a caller who needs a key that is not yet known waits for it, and
gives up its slots meanwhile, so an issuer that hangs delays nobody else. Known keys outlast a fetch that fails.
"""

import asyncio
import logging
import math
import ssl
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import httpx
import jwt
import orjson

from controlplane.config.authentication import IssuerAddress, tls_context
from resources.concurrency.event_loop import wait
from resources.concurrency.slots import held
from resources.machinery.errors import Unauthorized
from resources.machinery.field import show

FRESH_SECONDS = 60.0
FETCH_SECONDS = 5.0
PAUSE_SECONDS = 1.0  # between fetches, so that forged tokens cannot make this server flood the issuer
_MOST_WAITING = 128
_LARGEST_DOCUMENT = 1 << 20

logger = logging.getLogger(__name__)


class Published(NamedTuple):
    metadata: dict[str, Any]
    keys: tuple[jwt.PyJWK, ...]
    key_set: dict[str, Any]  # as it was served, to tell whether the keys have changed


class IssuerKeys:
    def __init__(self, address: IssuerAddress) -> None:
        self._address = address
        self._published: Published | None = None
        self._failure = ""  # of the last fetch
        self._fetched_at = -math.inf
        self._fetching: Future[None] | None = None
        self._lock, self._waiting = threading.Lock(), threading.Semaphore(_MOST_WAITING)

    @cached_property
    def ssl_context(self) -> ssl.SSLContext:
        return tls_context(self._address.certificate_authority)

    def known(self) -> Published | None:
        """It never waits. If the answer is old, a newer one is fetched for later callers."""
        if time.monotonic() - self._fetched_at > FRESH_SECONDS:
            self._begin_fetch()
        return self._published

    def fetched(self) -> Published:
        """Ask the issuer again. Raises Unauthorized if it does not answer."""
        fetching, is_mine = self._begin_fetch()
        # While the issuer is down, one caller at a time waits to see whether it is back.
        if (is_mine or not self._failure) and self._waiting.acquire(blocking=False):
            try:
                for slot in held.get():
                    slot.give_up()
                with suppress(TimeoutError):
                    wait(fetching, PAUSE_SECONDS + FETCH_SECONDS + 1)
            finally:
                self._waiting.release()
        if self._failure or not self._published:
            raise Unauthorized(f"the issuer {self._address.url} cannot be used: {self._failure or 'no answer yet'}")
        return self._published

    def _begin_fetch(self) -> tuple[Future[None], bool]:
        with self._lock:
            if self._fetching and not self._fetching.done():
                return self._fetching, False
            done = self._fetching = Future()
            done.set_running_or_notify_cancel()  # so that a caller who gives up cannot cancel it
            threading.Thread(target=self._fetch, args=(done,), name="issuer", daemon=True).start()
            return done, True

    def _fetch(self, done: Future[None]) -> None:
        time.sleep(max(0, self._fetched_at + PAUSE_SECONDS - time.monotonic()))
        try:
            # A deadline for the whole exchange, which httpx's own timeouts are not: they restart with each byte.
            self._published = asyncio.run(asyncio.wait_for(self._download(), FETCH_SECONDS))
            self._failure = ""
        except Exception as error:
            failure = f"no answer in {FETCH_SECONDS:g} s" if isinstance(error, TimeoutError) else str(error)
            if (failure := failure or type(error).__name__) != self._failure:
                logger.warning("The keys of the issuer %s could not be fetched: %s", self._address.url, failure)
            self._failure = failure
        finally:
            self._fetched_at = time.monotonic()
            done.set_result(None)

    async def _download(self) -> Published:
        url = self._address.url
        discovery = self._address.discovery_url or f"{url.removesuffix('/')}/.well-known/openid-configuration"
        async with httpx.AsyncClient(verify=self.ssl_context, timeout=None) as client:
            metadata = await _document(client, discovery)
            if metadata.get("issuer") != url:
                raise ValueError(f"its discovery document names the issuer {show(metadata.get('issuer'))}")
            if not str(keys_url := metadata.get("jwks_uri")).startswith("https://"):
                raise ValueError(f"its jwks_uri must be an https URL, not {show(keys_url)}")
            key_set = await _document(client, str(keys_url))
        if not isinstance(key_set.get("keys"), list):
            raise ValueError(f"{show(keys_url)} holds no list of keys")
        if (before := self._published) and before.key_set == key_set:
            return before._replace(metadata=metadata)
        return Published(metadata, tuple(filter(None, map(_signing_key, key_set["keys"]))), key_set)


async def _document(client: httpx.AsyncClient, url: str) -> dict[str, Any]:
    body = bytearray()
    async with client.stream("GET", url, headers={"Accept-Encoding": "identity"}) as response:
        if response.status_code != 200:
            raise ValueError(f"{show(url)} answered {response.status_code}")
        async for piece in response.aiter_raw():
            body += piece
            if len(body) > _LARGEST_DOCUMENT:
                raise ValueError(f"{show(url)} sent more than {_LARGEST_DOCUMENT} bytes")
    with suppress(orjson.JSONDecodeError):
        if isinstance(document := orjson.loads(body), dict):
            return document
    raise ValueError(f"{show(url)} did not send a JSON object")


def _signing_key(entry: Any) -> jwt.PyJWK | None:
    """None for a key of another type or use, which must not spoil the rest of the set."""
    if isinstance(entry, dict) and entry.get("kty") in ("RSA", "EC") and entry.get("use", "sig") == "sig":
        with suppress(jwt.PyJWTError, ValueError, TypeError):
            return jwt.PyJWK({name: value for name, value in entry.items() if name != "d"})  # its public half
    return None

"""Limits how often passwords may be guessed. The workers share the counts through one file in the data folder."""

import hashlib
import ipaddress
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import orjson

from resources.concurrency.file_lock import FileLock
from resources.machinery.errors import ServiceUnavailable, TooManyRequests

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

WINDOW_SECONDS = 300
_PER_NAME, _PER_ADDRESS = 5, 20
_LOCK_PATIENCE_SECONDS = 5


def limits_for(name: str, address: str, browser: str = "") -> dict[str, int]:
    """A browser in which this user has signed in before is counted alone, so no stranger can use up its attempts."""
    if browser:
        return {f"browser {browser}": _PER_NAME}
    return {f"name {name}": _PER_NAME, f"address {_network(address)}": _PER_ADDRESS}


@contextmanager
def attempt(plane: "ControlPlane", limits: Mapping[str, int]) -> Iterator[None]:
    """The block counts unless it ends without an error. It is counted first, so that guesses cannot race."""
    # A name may be a password that was typed in the wrong field.
    hashed = {
        hashlib.sha256(f"{plane.keys.secret_key}{key}".encode()).hexdigest(): most for key, most in limits.items()
    }
    now = time.time()
    with _attempts(plane) as attempts:
        if full := [attempts[key][0] for key, most in hashed.items() if len(attempts.get(key, ())) >= most]:
            minutes = math.ceil((max(full) + WINDOW_SECONDS - now) / 60)
            raise TooManyRequests(f"Too many attempts have failed. Try again in {minutes} min, or use a token.")
        for key in hashed:
            attempts.setdefault(key, []).append(now)
    yield
    with _attempts(plane) as attempts:
        for key in hashed.keys() & attempts.keys():
            attempts[key] = [moment for moment in attempts[key] if moment != now]


@contextmanager
def _attempts(plane: "ControlPlane") -> Iterator[dict[str, list[float]]]:
    """The times of those within the window, locked, and written back."""
    path = plane.config.data_dir / "sign-in-attempts.json"
    with closing(FileLock(path)) as lock, path.open("a+b") as file:
        try:
            lock.acquire(_LOCK_PATIENCE_SECONDS)
        except TimeoutError:
            raise ServiceUnavailable("Passwords cannot be checked now. Try again, or use a token.") from None
        file.seek(0)
        stored, oldest = {}, time.time() - WINDOW_SECONDS
        with suppress(orjson.JSONDecodeError):  # It is new, or a crash cut it short.
            stored = orjson.loads(file.read())
        attempts = {key: kept for key, times in stored.items() if (kept := [each for each in times if each > oldest])}
        yield attempts
        file.truncate(0)
        file.write(orjson.dumps(attempts))


def _network(address: str) -> str:
    """Whoever has one IPv6 address has the whole of its /64."""
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
    return address

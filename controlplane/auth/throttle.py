"""Limits how often passwords may be guessed. Workers and replicas share the counts through a table."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

from controlplane.config.proxies import network_of
from controlplane.models import SignInAttempt
from resources.machinery.errors import TooManyRequests

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

WINDOW_SECONDS = 300
_PER_NAME, _PER_ADDRESS = 5, 20
# Of strangers, and as many of known browsers. A full table refuses, or else a flood could lift lockouts.
_MOST_ATTEMPTS = 10_000


@contextmanager
def attempt(plane: "ControlPlane", name: str, address: str, browser: str = "") -> Iterator[None]:
    """The block counts unless it ends without an error. It is counted first, under a lock, so guesses cannot race.

    A browser in which this user has signed in before is counted alone, so no stranger can use up its attempts.
    """
    rows = plane.store.rows(SignInAttempt)
    source = _digest(plane, browser or network_of(address))
    new = SignInAttempt(name=_digest(plane, name), source=source, is_known_browser=bool(browser), time=time.time())
    _require_room(plane, new)  # A caller who is already locked out must not hold up the store's writers.
    with plane.store.write_lock():
        _require_room(plane, new)
        rows.filter(time__lte=new.time - WINDOW_SECONDS).delete()
        new.save(using=plane.store.alias)
    yield
    with plane.store.write_lock():
        rows.filter(pk=new.pk).delete()


def lift(plane: "ControlPlane", name: str) -> None:
    """Forget the guesses at a name, inside the caller's write lock. They still count against their addresses."""
    rows = plane.store.rows(SignInAttempt).filter(name=_digest(plane, name))
    rows.filter(is_known_browser=True).delete()
    rows.update(name="")


def _require_room(plane: "ControlPlane", new: SignInAttempt) -> None:
    oldest = new.time - WINDOW_SECONDS
    recent = plane.store.rows(SignInAttempt).filter(time__gt=oldest, is_known_browser=new.is_known_browser)
    limits = [(recent, _MOST_ATTEMPTS)]
    if new.is_known_browser:
        limits += [(recent.filter(source=new.source), _PER_NAME)]
    else:
        limits += [(recent.filter(name=new.name), _PER_NAME), (recent.filter(source=new.source), _PER_ADDRESS)]
    if full := [row.time for rows, most in limits for row in rows.order_by("-time")[most - 1 : most]]:
        minutes = math.ceil(min(max(full) - oldest, WINDOW_SECONDS) / 60)
        raise TooManyRequests(f"Too many attempts have failed. Try again in {minutes} min, or use a token.")


def _digest(plane: "ControlPlane", text: str) -> str:
    """A name may be a password that was typed in the wrong field."""
    return salted_hmac("sign-in attempt", text, plane.keys.secret_key, algorithm="sha256").hexdigest()

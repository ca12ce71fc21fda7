"""Finds the person behind a token. Each process remembers the good ones until the cache generation rises."""

import math
import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from controlplane.auth import people
from controlplane.auth.identity import CREDENTIAL_ID, Identity
from resources.concurrency.event_loop import off_loop

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

PREFIX = people.TOKEN_PREFIX
_MOST_REMEMBERED = 4096


class UserTokens:
    def __init__(self, plane: "ControlPlane") -> None:
        self._plane = plane
        self._known: tuple[int, dict[str, Identity]] = (-1, {})
        self._lock = threading.Lock()

    def identity_of(self, token: str) -> Identity | None:
        # The generation is read before the tables, so an answer is never older than the one that it is kept under.
        generation, digest, known = self._plane.store.generation, people.digest_of(token), self._known
        if known[0] < generation:
            known = self._known = (generation, {})
        remembered = known[1]
        identity = remembered.get(digest)
        if identity is None and (identity := off_loop(_look_up, self._plane, token)):
            with self._lock:
                if len(remembered) >= _MOST_REMEMBERED:
                    del remembered[next(iter(remembered))]
                remembered[digest] = identity
        return identity


def _look_up(plane: "ControlPlane", text: str) -> Identity | None:
    token = people.token_record(text)
    if token is None or token.has_expired or not (user := people.as_api_user(plane, token.user)):
        return None
    expires = token.expires.timestamp() if token.expires else math.inf
    return Identity(replace(user, extra={CREDENTIAL_ID: (f"token={token.id}",)}), expires)

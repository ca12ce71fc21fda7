"""Finds the person behind a token. Each process remembers the good ones until the epoch changes."""

import math
import threading
from dataclasses import replace

from controlplane.auth import people
from controlplane.auth.identity import CREDENTIAL_ID, Identity
from resources.machinery.blocking import off_loop
from resources.storage import mirror

PREFIX = people.TOKEN_PREFIX
_MOST_REMEMBERED = 4096

_known: tuple[int, dict[str, Identity]] = (-1, {})
_lock = threading.Lock()


def identity_of(token: str) -> Identity | None:
    global _known
    # The epoch is read before the tables, so an answer is never older than the epoch that it is kept under.
    epoch, digest, known = mirror.epoch(), people.digest_of(token), _known
    if known[0] < epoch:
        known = _known = (epoch, {})
    remembered = known[1]
    identity = remembered.get(digest)
    if identity is None and (identity := off_loop(_look_up, token)):
        with _lock:
            if len(remembered) >= _MOST_REMEMBERED:
                del remembered[next(iter(remembered))]
            remembered[digest] = identity
    return identity


def _look_up(text: str) -> Identity | None:
    token = people.token_record(text)
    if token is None or token.has_expired or not (user := people.as_api_user(token.user)):
        return None
    expires = token.expires.timestamp() if token.expires else math.inf
    return Identity(replace(user, extra={CREDENTIAL_ID: (f"token={token.id}",)}), expires)

"""Finds the person behind a token.

Under our own settings, each process remembers the good tokens until the cache generation rises. Any other app, such as
Django's admin, changes users without raising it, so under other settings every request reads them from the database.
"""

import logging
import math
import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import Error

from controlplane.auth import people, sessions
from controlplane.auth.identity import CREDENTIAL_ID, Identity
from resources.concurrency.event_loop import off_loop
from resources.storage.backends import Unavailable

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

PREFIX = people.TOKEN_PREFIX
_MOST_REMEMBERED = 4096

logger = logging.getLogger(__name__)


class UserTokens:
    def __init__(self, plane: "ControlPlane") -> None:
        self._plane = plane
        self._known: tuple[int, dict[str, Identity]] = (-1, {})
        self._lock = threading.Lock()
        self.is_cached = plane.config.standalone and settings.SETTINGS_MODULE == "controlplane.settings"

    def identity_of(self, token: str) -> Identity | None:
        if not self.is_cached:
            return off_loop(_look_up, self._plane, token)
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
    try:
        token = people.token_record(plane, text)
        if token is None:
            return sessions.identity_of(plane, text)
        if token.has_expired or not (user := people.as_api_user(plane, token.user)):
            return None
    except Error as error:  # Its message may name the database's host, which is not for every caller to see.
        logger.error("The users and their tokens could not be read: %s", error)
        raise Unavailable("the users and their tokens could not be read") from error
    expires = token.expires.timestamp() if token.expires else math.inf
    return Identity(replace(user, extra={CREDENTIAL_ID: (f"token={token.id}",)}), expires)

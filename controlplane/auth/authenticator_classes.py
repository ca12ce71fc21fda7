"""The classes that the setting AUTHENTICATORS names. They are other people's code, which may block or use the ORM."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import close_old_connections
from django.http import HttpRequest
from django.utils.module_loading import import_string

from controlplane.auth import external
from resources.concurrency.event_loop import is_on_loop
from resources.concurrency.slots import Bulkhead
from resources.registry.access import User

_MOST_CALLERS = 16


class AuthenticatorClasses:
    def __init__(self, paths: Sequence[str]) -> None:
        """Raises ImproperlyConfigured."""
        self._instances = [(_instance_of(path), Bulkhead(_MOST_CALLERS, "authenticator")) for path in paths]

    def user_of(self, request: HttpRequest) -> User | None:
        for instance, bulkhead in self._instances:
            if user := bulkhead.run(partial(_ask, instance, request, is_on_loop())):
                return external.admitted(user)
        return None


def _ask(instance: Any, request: HttpRequest, has_own_thread: bool) -> User | None:
    try:
        user = instance.authenticate(request)
    finally:
        if has_own_thread:  # Nothing else on that thread would replace a broken connection.
            close_old_connections()
    if user is None or (isinstance(user, User) and not isinstance(user.groups, str)):
        return user
    raise TypeError(f"{type(instance).__name__}.authenticate must return None, or a User with a tuple of groups")


def _instance_of(path: str) -> Any:
    try:
        instance = import_string(path)()
    except Exception as error:
        raise ImproperlyConfigured(f"cannot load the authenticator {path}: {error}") from error
    if not callable(getattr(instance, "authenticate", None)):
        raise ImproperlyConfigured(f"cannot load the authenticator {path}: it has no method authenticate")
    return instance

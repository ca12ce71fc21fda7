"""Decides whether an exception's message may be shown: not if the code that raised it has had a Secret in hand."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from resources.client import Client
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS
from resources.registry.access import Access, Authorizer, User
from resources.registry.context import Context
from resources.registry.redaction import Withheld


class _Uses(threading.local):
    of_secrets = 0


_uses = _Uses()


class _Noting:
    def __init__(self, authorizer: Authorizer) -> None:
        self._authorizer = authorizer

    def allows(self, user: User, access: Access) -> bool:
        _uses.of_secrets += access.resource == SECRETS.resource
        return self._authorizer.allows(user, access)

    def rules_for(self, user: User, namespace: str) -> Sequence[Object]:
        return self._authorizer.rules_for(user, namespace)


def noting_secrets(client: Client) -> Client:
    """A client whose uses of Secrets a `Redactor` on the same thread knows about."""

    def new_context() -> Context:
        context = client.new_context()
        context.authorizer = _Noting(context.authorizer)
        return context

    return replace(client, new_context=new_context)


class Redactor:
    """Make one before the work begins."""

    def __init__(self, given_a_secret: bool) -> None:
        self._given, self._before = given_a_secret, _uses.of_secrets

    def shown(self, error: BaseException) -> BaseException:
        if not self._given and _uses.of_secrets == self._before:
            return error
        stand_in = Withheld(f"{type(error).__name__}, whose message may quote a Secret")
        return stand_in.with_traceback(error.__traceback__)

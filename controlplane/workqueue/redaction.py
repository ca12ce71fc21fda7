"""Takes the values of the Secrets that some code has had in hand out of the exceptions that it raises."""

import threading
import traceback
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from resources.machinery import meta
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS, GroupVersionResource
from resources.registry.redaction import Redactor

T = TypeVar("T")

_MOST_CAUSES = 10
_VALUES = ("data", "stringData")


class _InHand(threading.local):
    secrets: list[Object] | None = None


_in_hand = _InHand()


@contextmanager
def remembering(*given: Object) -> Iterator[None]:
    """Inside it, `shown` knows these Secrets and those that pass through a `NotingClient` on this thread."""
    outer = _in_hand.secrets
    _in_hand.secrets = list(outer or ())
    try:
        for secret in given:
            note(SECRETS, secret)
        yield
    finally:
        _in_hand.secrets = outer


def shown(error: BaseException) -> BaseException:
    """The error itself if it quotes no Secret, and otherwise a stand-in with the same name, traceback and causes."""
    if not _in_hand.secrets:
        return error
    redactor = Redactor(_in_hand.secrets, short_values_too=True)
    if not redactor.finds_any("".join(traceback.format_exception(error))):
        return error
    return _stand_in(error, redactor, _MOST_CAUSES)


def shown_to_caller(error: StatusError) -> StatusError:
    """The caller may have no right to the Secrets that the code has read."""
    if _in_hand.secrets:
        Redactor(_in_hand.secrets).rewrite(error)
    return error


def _stand_in(error: BaseException, redactor: Redactor, causes: int) -> BaseException:
    alike: type[Exception] = type(type(error).__name__, (Exception,), {"__module__": type(error).__module__})
    stand_in = alike(redactor.text(str(error))).with_traceback(error.__traceback__)
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    stand_in.__cause__ = _stand_in(cause, redactor, causes - 1) if cause and causes else None
    return stand_in


def note(resource: GroupVersionResource, obj: T) -> T:
    """It keeps a copy, since the object is its holder's to change."""
    if resource == SECRETS and _in_hand.secrets is not None and isinstance(obj, dict):
        data, plain = (list(part.values()) if isinstance(part := obj.get(name), dict) else [] for name in _VALUES)
        data += [b64encode(each.encode(errors="replace")).decode() for each in plain if isinstance(each, str)]
        metadata = {name: meta.dig(obj, "metadata", name) for name in ("namespace", "name")}
        _in_hand.secrets.append({"metadata": metadata, "data": dict(enumerate(data))})
    return obj

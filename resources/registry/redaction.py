"""Keeps a Secret's values out of what is said about it.

The server's own messages name paths and never values. But a webhook or a policy may quote anything that it sees, and a
patch may copy a value into a field whose faults are quoted.
"""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

import orjson
from django.utils.functional import cached_property

from resources.machinery import meta
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.registry.context import Context

WITHHELD = "[withheld]"

# A shorter value cannot be told from an ordinary word. A longer one is known by its start, as a quote may be cut short.
_SHORTEST, _TELLING = 6, 32
_LONGEST_TEXT = 4096
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")


class Withheld(Exception):
    """Stands in for an unexpected exception whose message may quote a Secret."""


def without_message(error: Exception) -> Exception:
    """Its type and its traceback, for a log."""
    if isinstance(error, StatusError | Withheld):
        return error
    stand_in = Withheld(f"{type(error).__name__}, whose message may quote a Secret")
    return stand_in.with_traceback(error.__traceback__)


@contextmanager
def discreet(context: Context, *secrets: Object) -> Iterator[None]:
    """Redact the error, the warnings and the audit annotations that the block gives rise to."""
    warned, annotated, redactor = len(context.warnings), dict(context.annotations), Redactor(secrets)
    try:
        yield
    except StatusError as error:
        redactor.rewrite(error)
        raise error from None
    except Exception as error:
        raise without_message(error) from None
    finally:
        context.warnings[warned:] = map(redactor.text, context.warnings[warned:])
        for name, text in context.annotations.items() - annotated.items():
            context.annotations[name] = redactor.text(text)


class Redactor:
    def __init__(self, secrets: Sequence[Object], *, short_values_too: bool = False) -> None:
        """A short value is recognised only where it is a whole word."""
        self._secrets, self._shortest = secrets, 1 if short_values_too else _SHORTEST
        self._first_values = list(self._values())  # a mutating plugin may take a value away, and quote it too
        # A value such as `postgres` is often a part of the Secret's name, which messages need and which is no secret.
        self._public = " ".join(str(meta.dig(one, "metadata", key)) for one in secrets for key in ("namespace", "name"))

    def rewrite(self, error: StatusError) -> None:
        error.message, error.details = self.text(error.message), self.value(error.details)
        error.args = (error.message,)

    def value(self, said: Any) -> Any:
        if isinstance(said, dict):
            return {name: self.value(member) for name, member in said.items()}
        if isinstance(said, list):
            return list(map(self.value, said))
        return self.text(said) if isinstance(said, str) else said

    def finds_any(self, said: str) -> bool:
        return any(sign in said for sign in self._signs)

    def text(self, said: str) -> str:
        kept, at = [], 0
        while at < min(len(said), _LONGEST_TEXT):
            length = self._quoted_length(said, at)
            kept.append(WITHHELD if length else said[at])
            at += length or 1
        return "".join(kept)

    def _quoted_length(self, said: str, at: int) -> int:
        for length in self._lengths:
            if wholes := self._signs.get(said[at : at + length]):
                if length < _SHORTEST and (
                    said[at - 1 : at].isalnum() or said[at + length : at + length + 1].isalnum()
                ):
                    continue
                # Where a quote that was cut short or changed ends cannot be known, so the rest of the text goes too.
                return max((len(whole) for whole in wholes if said.startswith(whole, at)), default=len(said))
        return 0

    def _values(self) -> Iterator[str]:
        for secret in self._secrets:
            if isinstance(data := secret.get("data"), dict):
                yield from (value for value in data.values() if isinstance(value, str))

    @cached_property
    def _signs(self) -> dict[str, set[str]]:
        """Each spelling of each value, by its start."""
        signs: dict[str, set[str]] = {}
        for text in {text for value in {*self._first_values, *self._values()} for text in _spellings(value)}:
            if len(text) >= self._shortest and text[:_TELLING] not in self._public:
                signs.setdefault(text[:_TELLING], set()).add(text)
        return signs

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted(set(map(len, self._signs)), reverse=True)


def _spellings(encoded: str) -> Iterator[str]:
    """As it is stored, as text, and as JSON, Python and a URL quote it. No text that is shown can hold a longer one."""
    yield encoded[: 2 * _LONGEST_TEXT]
    with suppress(ValueError):
        raw = b64decode(encoded[: 2 * _LONGEST_TEXT]).strip()
        plain = raw.decode(errors="replace")
        yield from (plain, orjson.dumps(plain).decode()[1:-1], repr(plain)[1:-1], repr(raw)[2:-1], quote(raw, safe=""))
        for password in _URL_PASSWORD.findall(plain):  # A driver's error may quote only this part of a URL.
            yield from (password, unquote(password))

"""The `uri` and `email` formats, as Go's standard library reads them. Python's own parsers refuse almost nothing."""

from resources.schema.custom.patterns import matcher

_ESCAPE = "%[0-9a-fA-F]{2}"
_PATH = rf"/(?:[^%?\x00-\x1f\x7f]|{_ESCAPE})*"
_QUERY = r"(?:\?[^\x00-\x1f\x7f]*)?"
_SCHEME = "[A-Za-z][-+.A-Za-z0-9]*:"
_USER = rf"(?:(?:[-\w.:~!$&'()*+,;=@]|{_ESCAPE})*@)?"
_IN_HOST = r"""[-\w.~!$&'()*+,;=\]<>"]|[^\x00-\x7f]|%25|%[89a-fA-F][0-9a-fA-F]"""
_NAMED_HOST = rf"(?:(?:{_IN_HOST})(?:{_IN_HOST}|\[)*)?"
_HOST = (
    rf"(?:\[[0-9a-fA-F.]*:[0-9a-fA-F:.]*(?:%25(?:{_IN_HOST})+)?\](?::\d*)?|{_NAMED_HOST}(?:(?::{_NAMED_HOST})*:\d*)?)"
)
_OPAQUE = r"[^/?\x00-\x1f\x7f][^?\x00-\x1f\x7f]*"
_ROOTED = rf"/(?:(?:[^/%?\x00-\x1f\x7f]|{_ESCAPE})(?:[^%?\x00-\x1f\x7f]|{_ESCAPE})*)?"
_URI = rf"^(?:\*|(?:{_PATH}|{_SCHEME}(?://{_USER}{_HOST}(?:{_PATH})?|{_ROOTED}|{_OPAQUE})?){_QUERY})$"

_BLANK = r"[ \t]*"
_ATOM = r"""[^\x00-\x20\x7f()<>\[\]:;@\\,".]+"""
_DOTTED = rf"{_ATOM}(?:\.{_ATOM})*"
_QUOTED = r"""(?:[^\x00-\x08\x0a-\x1f\x7f"\\]|\\[^\x00-\x08\x0a-\x1f\x7f])"""
_DOMAIN_LITERAL = r"\[(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-fA-F]*:[0-9a-fA-F:.]+)\]"
_ADDRESS = rf'{_BLANK}(?:{_DOTTED}|"{_QUOTED}+")@{_BLANK}(?:{_DOTTED}|{_DOMAIN_LITERAL})'
_COMMENTS = rf"(?:{_BLANK}\((?:[^()\\]|\\.|\([^()]*\))*\))*{_BLANK}"
_NAME = rf'(?:{_BLANK}(?:{_ATOM}|\.|"{_QUOTED}*"))+{_COMMENTS}'
_MAILBOX = rf"(?:{_ADDRESS}|(?:{_NAME})?{_BLANK}<{_ADDRESS}>){_COMMENTS}"
_EMAIL = rf"^(?:{_MAILBOX}|{_NAME}:{_MAILBOX};{_COMMENTS})$"


def is_request_uri(text: str) -> bool:
    """An absolute URI or an absolute path."""
    return bool(matcher(_URI)(text))


def is_email(text: str) -> bool:
    """One RFC 5322 address, with or without a display name."""
    return bool(matcher(_EMAIL)(text))

"""Acting as another user, through the `Impersonate-` headers. Each part of that user needs its own grant."""

from collections.abc import Iterator
from urllib.parse import unquote

from controlplane.auth.identity import ANONYMOUS_NAME, AUTHENTICATED, UNAUTHENTICATED
from resources.machinery.errors import BadRequest
from resources.registry.access import Access, User, account_named, service_account
from resources.registry.context import Context

Headers = tuple[tuple[bytes, bytes], ...]  # as ASGI gives them: the names in lower case

PREFIX = b"impersonate-"
_EXTRA = "extra-"
_API_GROUP = "authentication.k8s.io"


def impersonate(context: Context, headers: Headers) -> None:
    asked = _asked_for(headers)
    if not asked.name:
        if asked.groups or asked.uid or asked.extra:
            raise BadRequest("a group, uid or extra can be impersonated only together with Impersonate-User")
        return
    for access in _grants_needed(asked):
        context.require(access)
    context.impersonator, context.user = context.user, User(asked.name, _groups_of(asked), asked.uid, asked.extra)


def _asked_for(headers: Headers) -> User:
    parts: dict[str, list[str]] = {}
    extra: dict[str, list[str]] = {}
    try:
        for name, value in headers:
            part = name.removeprefix(PREFIX).decode()
            if part.startswith(_EXTRA):
                extra.setdefault(unquote(part.removeprefix(_EXTRA), errors="strict"), []).append(value.decode())
            else:
                parts.setdefault(part, []).append(value.decode())
    except UnicodeDecodeError:
        raise BadRequest("an Impersonate- header is not valid UTF-8") from None
    return User(
        name=parts.get("user", [""])[0],
        groups=tuple(parts.get("group", ())),
        uid=parts.get("uid", [""])[0],
        extra={key: tuple(values) for key, values in extra.items()},
    )


def _grants_needed(asked: User) -> Iterator[Access]:
    if account := account_named(asked.name):
        yield Access("impersonate", resource="serviceaccounts", namespace=account.namespace, name=account.name)
    else:
        yield Access("impersonate", resource="users", name=asked.name)
    for group in asked.groups:
        yield Access("impersonate", resource="groups", name=group)
    for key, values in asked.extra.items():
        for value in values:
            yield Access("impersonate", _API_GROUP, "v1", "userextras", subresource=key, name=value)
    if asked.uid:
        yield Access("impersonate", _API_GROUP, "v1", "uids", name=asked.uid)


def _groups_of(asked: User) -> tuple[str, ...]:
    groups = asked.groups
    if not groups and (account := account_named(asked.name)):
        groups = service_account(account).groups
    implied = UNAUTHENTICATED if asked.name == ANONYMOUS_NAME else AUTHENTICATED
    return groups if implied in groups or UNAUTHENTICATED in groups else (*groups, implied)

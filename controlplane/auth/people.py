"""People are Django's users and groups, and these functions are the way to change them and their tokens.

Each change is audited as made by `actor`, and holds in every worker once the function returns. Whether the actor may
make it is for the caller to decide. A refusal is a StatusError with a one-line message. All of this uses the ORM.
"""

import hashlib
import secrets
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.contrib.auth.models import User as Person
from django.db.models import QuerySet

from controlplane import audit
from controlplane.auth.identity import ADMIN_NAME, AUTHENTICATED
from controlplane.models import Token
from resources.machinery import meta
from resources.machinery.errors import AlreadyExists, BadRequest, NotFound
from resources.machinery.field import show
from resources.registry.access import MASTERS, User

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

TOKEN_PREFIX = "cp:"  # neither the administrator's token nor a signed one can hold a colon
LONGEST_NAME = 150
SHORTEST_PASSWORD = 8
LONGEST_LIFETIME = timedelta(days=36_500)


def users() -> QuerySet[Person]:
    return Person.objects.order_by("username").prefetch_related("groups")


def tokens() -> QuerySet[Token]:
    return Token.objects.select_related("user").order_by("user__username", "created")


def person_named(name: str) -> Person:
    _check_text("the name of a user", name)
    if person := Person.objects.filter(username=name).first():
        return person
    raise NotFound(f"there is no user {show(name)}")


def token_record(token: str) -> Token | None:
    return tokens().filter(digest=digest_of(token)).first()


def tokens_of(plane: "ControlPlane", person: Person) -> QuerySet[Token]:
    return tokens().filter(user=person)


def groups_of(person: Person) -> list[str]:
    return sorted(group.name for group in person.groups.all()) if hasattr(person, "groups") else []


def as_api_user(plane: "ControlPlane", person: Person) -> User | None:
    """As whom a person acts, unless they are disabled or anonymous. A reserved name gains them nothing."""
    if not person.is_authenticated or not person.is_active:
        return None
    name, groups = person.get_username(), [group for group in groups_of(person) if not _is_reserved(group)]
    if plane.config.standalone:
        return None if _is_reserved(name) else User(name, (*groups, AUTHENTICATED), str(person.pk))
    if getattr(person, "is_superuser", False):
        groups.append(MASTERS)
    return User(f"django:{name}" if _is_reserved(name) else name, (*groups, AUTHENTICATED), str(person.pk))


def with_password(name: str, password: str) -> Person | None:
    """The enabled person who has this name and password. It is slow on purpose."""
    person = auth.authenticate(username=name, password=password)
    return person if isinstance(person, Person) and not _is_reserved(name) else None


def add_user(
    plane: "ControlPlane", actor: str, name: str, groups: Iterable[str] = (), password: str | None = None
) -> Person:
    _check_name("user", name)
    names, hashed = _checked_groups(groups), _hashed(password)
    with plane.store.changing_cached():
        if Person.objects.filter(username=name).exists():
            raise AlreadyExists(f"the user {show(name)} already exists")
        person = Person.objects.create(username=name, password=hashed)
        _join(person, names)
    audit.record_change(plane, actor, "create", "users", name, {"groups": ",".join(names)})
    return person


def set_enabled(plane: "ControlPlane", actor: str, name: str, enabled: bool) -> None:
    """A disabled user keeps their tokens, and none of them works."""
    with plane.store.changing_cached():
        Person.objects.filter(pk=person_named(name).pk).update(is_active=enabled)
    audit.record_change(plane, actor, "update", "users", name, {"enabled": str(enabled).lower()})


def set_groups(plane: "ControlPlane", actor: str, name: str, groups: Iterable[str]) -> None:
    names = _checked_groups(groups)
    with plane.store.changing_cached():
        _join(person_named(name), names)
    audit.record_change(plane, actor, "update", "users", name, {"groups": ",".join(names)})


def set_password(plane: "ControlPlane", actor: str, name: str, password: str | None) -> None:
    """With None, the user can no longer sign in by password. Sessions that the old one began are over."""
    hashed = _hashed(password)
    with plane.store.changing_cached():
        Person.objects.filter(pk=person_named(name).pk).update(password=hashed)
        _sessions_of(name).delete()
    audit.record_change(
        plane, actor, "update", "users", name, {"password": "removed" if password is None else "changed"}
    )


def create_token(
    plane: "ControlPlane", actor: str, name: str, lifetime: timedelta | None = None, note: str = ""
) -> tuple[Token, str]:
    """The record, and the token itself, which cannot be had again."""
    if note == Token.SESSION_NOTE:
        raise BadRequest(f"the note {show(note)} is reserved")
    return _issue(plane, actor, name, lifetime, note)


def begin_session(plane: "ControlPlane", name: str, lifetime: timedelta) -> str:
    """The token for someone who has just given their password."""
    with plane.store.write_lock():
        _sessions_of(name).filter(expires__lte=meta.now()).delete()
    return _issue(plane, name, name, lifetime, Token.SESSION_NOTE)[1]


def end_session(plane: "ControlPlane", token: str) -> None:
    """Any other token has uses elsewhere, and stays valid."""
    if (record := token_record(token)) and record.is_session:
        with suppress(NotFound):
            revoke_token(plane, record.user.username, record.id)


def _sessions_of(name: str) -> QuerySet[Token]:
    return Token.objects.filter(user__username=name, note=Token.SESSION_NOTE)


def _issue(plane: "ControlPlane", actor: str, name: str, lifetime: timedelta | None, note: str) -> tuple[Token, str]:
    if lifetime is not None and not timedelta() < lifetime <= LONGEST_LIFETIME:
        raise BadRequest(f"a token's lifetime must be above zero and at most {LONGEST_LIFETIME.days} days")
    if note:
        _check_text("a note", note)
    token_id, now = secrets.token_hex(6), meta.now()
    text = f"{TOKEN_PREFIX}{token_id}:{secrets.token_urlsafe(32)}"
    expires = now + lifetime if lifetime else None
    with plane.store.changing_cached():
        person = person_named(name)
        if not person.is_active:
            raise BadRequest(f"the user {show(name)} is disabled")
        token = Token.objects.create(
            id=token_id, digest=digest_of(text), user=person, note=note, created=now, expires=expires
        )
    details = {"user": name, "expires": meta.timestamp(expires) if expires else "never"}
    audit.record_change(plane, actor, "create", "tokens", token_id, details)
    return token, text


def revoke_token(plane: "ControlPlane", actor: str, token_id: str) -> str:
    """Takes a token's id or the token itself, and returns the id."""
    if token_id.startswith(TOKEN_PREFIX):
        token_id = token_id.split(":")[1]
    _check_text("the id of a token", token_id)
    with plane.store.changing_cached():
        token = tokens().filter(id=token_id).first()
        if token is None:
            raise NotFound(f"there is no token with the id {show(token_id[:12])}")
        token.delete()
    audit.record_change(plane, actor, "delete", "tokens", token_id, {"user": token.user.username})
    return token_id


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a quick hash with no salt is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _join(person: Person, groups: list[str]) -> None:
    person.groups.set([Group.objects.get_or_create(name=name)[0] for name in groups])
    Group.objects.filter(user=None).delete()  # As in Kubernetes, a group is no more than a name that users carry.


def _hashed(password: str | None) -> str:
    if password is not None and (len(password) < SHORTEST_PASSWORD or not password.isprintable()):
        raise BadRequest(f"a password must be at least {SHORTEST_PASSWORD} printable characters")
    return make_password(password)


def _checked_groups(groups: Iterable[str]) -> list[str]:
    names = sorted(set(groups))
    for name in names:
        _check_name("group", name)
    return names


def _check_name(noun: str, name: str) -> None:
    _check_text(f"the name of a {noun}", name)
    # Django's forms normalize what is typed, so they could never name anyone whose name is not in that form.
    if name != (plain := unicodedata.normalize("NFKC", name).strip()):
        raise BadRequest(f"the name of a {noun} must be written plainly: {show(plain)}, not {show(name)}")
    if _is_reserved(name):
        raise BadRequest(f'the {noun} name {show(name)} is reserved, as are "admin" and all that start with "system:"')


def _check_text(what: str, text: str) -> None:
    if not 0 < len(text) <= LONGEST_NAME or not text.isprintable():
        raise BadRequest(f"{what} must be 1 to {LONGEST_NAME} printable characters")


def _is_reserved(name: str) -> bool:
    return name == ADMIN_NAME or name.startswith("system:")

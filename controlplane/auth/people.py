"""People are the project's users, whatever its user model. These functions read and change them and their tokens.

Each change is audited as made by `actor`, and holds in every worker once the function returns. Whether the actor may
make it is for the caller to decide. A refusal is a StatusError with a one-line message. All of this uses the ORM.
"""

import hashlib
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, cast

from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import AnonymousUser, Group
from django.contrib.auth.models import User as Person
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, router, transaction
from django.db.models import Field, Prefetch, QuerySet
from django.utils import timezone

from controlplane import audit
from controlplane.auth import throttle
from controlplane.auth.identity import ADMIN_NAME, AUTHENTICATED
from controlplane.models import Session, Token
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
_RENAMED = "django:"  # put before a reserved name of a host project's user or group


def users(plane: "ControlPlane") -> QuerySet[Person]:
    found = _users(plane).order_by(_name_field())
    return found.prefetch_related(Prefetch("groups", Group.objects.using(found.db))) if _has_groups() else found


def tokens(plane: "ControlPlane") -> QuerySet[Token]:
    by_name = f"user__{_name_field()}"
    return Token.objects.using(_database(plane)).select_related("user").order_by(by_name, "created")


def tokens_of(plane: "ControlPlane", person: Person) -> QuerySet[Token]:
    return tokens(plane).filter(user_id=person.pk)


def person_named(plane: "ControlPlane", name: str) -> Person:
    """By the user model's own name for them, which `as_api_user` may change."""
    if not (found := _named(plane, name)):
        raise NotFound(f"there is no user {show(name)}")
    if len(found) > 1:
        raise BadRequest(f"several users have the name {show(name)}")
    return found[0]


def token_record(plane: "ControlPlane", token: str) -> Token | None:
    return tokens(plane).filter(digest=digest_of(token)).first()


def groups_of(person: Person) -> list[str]:
    return sorted(group.name for group in person.groups.all()) if _has_groups() else []


def as_api_user(plane: "ControlPlane", person: Person | AnonymousUser) -> User | None:
    """As whom a person acts at this moment, by the database. The anonymous, disabled and deleted act as nobody."""
    if not person.is_authenticated:
        return None
    current = _users(plane).filter(pk=person.pk).first()
    if current is None or not current.is_active or current.get_username() in (None, ""):
        return None
    name, groups = str(current.get_username()), []
    if _has_groups():
        groups = sorted(current.groups.using(_database(plane)).values_list("name", flat=True))
    if not plane.config.standalone:
        name, groups = _unreserved(name), list(map(_unreserved, groups))
        if getattr(current, "is_superuser", False):
            groups.append(MASTERS)
    elif _is_reserved(name):
        return None
    else:
        groups = [group for group in groups if not _is_reserved(group)]
    return User(name, (*groups, AUTHENTICATED), str(current.pk))


def api_user_named(plane: "ControlPlane", name: str) -> User | None:
    """The enabled person who acts under this name."""
    found = _named(plane, name if plane.config.standalone else name.removeprefix(_RENAMED))
    user = as_api_user(plane, found[0]) if found else None
    return user if user and user.name == name else None


def api_names(plane: "ControlPlane", most: int) -> list[tuple[str, str]]:
    """The first users and groups, each as the name and the kind that a binding needs."""
    rename = str if plane.config.standalone else _unreserved
    names = _users(plane).order_by(_name_field()).values_list(_name_field(), flat=True)
    groups = Group.objects.using(_database(plane)).order_by("name").values_list("name", flat=True)
    return [(rename(str(name)), kind) for kind, found in (("User", names), ("Group", groups)) for name in found[:most]]


def with_password(plane: "ControlPlane", name: str, password: str) -> Person | None:
    """The enabled person who has this name and password. It is slow on purpose."""
    if _database(plane) == router.db_for_write(_model()):
        person = cast("Person | None", auth.authenticate(username=name, password=password))
    elif found := _named(plane, name):  # Django's backends would look in another database.
        person = found[0] if found[0].check_password(password) else None
    else:
        person = None
        make_password(password)  # so that the time taken does not tell which names exist
    return person if person and person.is_active and not _is_reserved(str(person.get_username())) else None


def add_user(
    plane: "ControlPlane", actor: str, name: str, groups: Iterable[str] = (), password: str | None = None
) -> Person:
    _check_name("user", name)
    names, model = _checked_groups(plane, groups), _model()
    person = model(**{_name_field(): name}, password=_hashed(password))
    with _changing(plane):
        if _named(plane, name):
            raise AlreadyExists(f"the user {show(name)} already exists")
        try:
            # Our own rule for names is wider than that of Django's stock model.
            person.clean_fields(exclude=["username"] if plane.config.standalone and model is Person else [])
            person.save(using=_database(plane), force_insert=True)
        except (ValidationError, IntegrityError) as error:
            raise BadRequest(
                f"{model._meta.label} refuses this user ({_reasons(error)}); add them in the project's own way"
            ) from None
        _join(plane, person, names)
        _lift_lockout(plane, name)
    audit.record_change(plane, actor, "create", "users", name, {"groups": ",".join(names)})
    return person


def set_enabled(plane: "ControlPlane", actor: str, name: str, enabled: bool) -> None:
    """A disabled user keeps their tokens, and none of them works. Their sessions are over for good."""
    if not _field("is_active"):
        raise BadRequest(f"{_model()._meta.label} has no field is_active; revoke the user's tokens")
    with _changing(plane):
        _users(plane).filter(pk=person_named(plane, name).pk).update(is_active=enabled)
        if not enabled:
            _sessions_of(plane, name).delete()
    audit.record_change(plane, actor, "update", "users", name, {"enabled": str(enabled).lower()})


def set_groups(plane: "ControlPlane", actor: str, name: str, groups: Iterable[str]) -> None:
    names = _checked_groups(plane, groups)
    with _changing(plane):
        _join(plane, person_named(plane, name), names)
    audit.record_change(plane, actor, "update", "users", name, {"groups": ",".join(names)})


def set_password(plane: "ControlPlane", actor: str, name: str, password: str | None) -> None:
    """With None, the user can no longer sign in by password. Sessions that the old one began are over."""
    hashed = _hashed(password)
    with _changing(plane):
        person = person_named(plane, name)
        _users(plane).filter(pk=person.pk).update(password=hashed)
        _sessions_of(plane, name).filter(way=Session.Way.PASSWORD).delete()
        _lift_lockout(plane, name)
    audit.record_change(
        plane, actor, "update", "users", name, {"password": "removed" if password is None else "changed"}
    )


def change_own_password(plane: "ControlPlane", name: str, old: str, new: str) -> None:
    """Guesses at the old one are counted apart from those at sign-in, which a stranger could use up."""
    with throttle.attempt(plane, name, "", browser=f"changing the password of {name}"):
        if not with_password(plane, name, old):
            raise BadRequest("that is not your present password")
    set_password(plane, name, name, new)


def create_token(
    plane: "ControlPlane", actor: str, name: str, lifetime: timedelta | None = None, note: str = ""
) -> tuple[Token, str]:
    """The record, and the token itself, which cannot be had again."""
    if lifetime is not None and not timedelta() < lifetime <= LONGEST_LIFETIME:
        raise BadRequest(f"a token's lifetime must be above zero and at most {LONGEST_LIFETIME.days} days")
    if note:
        _check_text("a note", note)
    token_id, now = secrets.token_hex(6), timezone.now().replace(microsecond=0)
    text = f"{TOKEN_PREFIX}{token_id}:{secrets.token_urlsafe(32)}"
    expires = now + lifetime if lifetime else None
    with _changing(plane):
        person = person_named(plane, name)
        if not person.is_active:
            raise BadRequest(f"the user {show(name)} is disabled")
        token = tokens(plane).create(
            id=token_id, digest=digest_of(text), user_id=person.pk, note=note, created=now, expires=expires
        )
    details = {"user": name, "expires": meta.timestamp(expires) if expires else "never"}
    audit.record_change(plane, actor, "create", "tokens", token_id, details)
    return token, text


def revoke_token(plane: "ControlPlane", actor: str, token_id: str) -> str:
    """Takes a token's id or the token itself, and returns the id."""
    if token_id.startswith(TOKEN_PREFIX):
        token_id = token_id.split(":")[1]
    _check_text("the id of a token", token_id)
    with _changing(plane):
        token = tokens(plane).filter(id=token_id).first()
        if token is None:
            raise no_token(token_id)
        token.delete()
    audit.record_change(plane, actor, "delete", "tokens", token_id, {"user": str(token.user.get_username())})
    return token_id


def no_token(token_id: str) -> NotFound:
    return NotFound(f"there is no token with the id {show(token_id[:12])}")


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a quick hash with no salt is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _model() -> type[Person]:
    """It is typed as Django's stock model, but only what every user model has may be taken for granted."""
    return cast("type[Person]", auth.get_user_model())


def _name_field() -> str:
    return str(_model().USERNAME_FIELD)


def _database(plane: "ControlPlane") -> str:
    """The alias that holds users, groups and tokens. It is never a replica, which could show a revoked token."""
    if plane.config.standalone:
        return plane.store.alias
    return router.db_for_write(_model())


def _users(plane: "ControlPlane") -> QuerySet[Person]:
    return _model()._default_manager.using(_database(plane))


def _lift_lockout(plane: "ControlPlane", name: str) -> None:
    if plane.config.standalone:  # A host project has its own sign-in page.
        throttle.lift(plane, name)


def _sessions_of(plane: "ControlPlane", name: str) -> QuerySet[Session]:
    return Session.objects.using(plane.store.alias).filter(username=name)


def _named(plane: "ControlPlane", name: str) -> list[Person]:
    with suppress(ValueError, ValidationError):  # The field may hold numbers or UUIDs.
        if name.isprintable():
            return list(_users(plane).filter(**{_name_field(): name})[:2])
    return []


def _field(name: str) -> "Field[object, object] | None":
    options = _model()._meta
    return next((field for field in (*options.fields, *options.many_to_many) if field.name == name), None)


def _has_groups() -> bool:
    return (field := _field("groups")) is not None and field.related_model is Group


@contextmanager
def _changing(plane: "ControlPlane") -> Iterator[None]:
    if plane.config.standalone:
        with plane.store.changing_cached():
            yield
        return
    with transaction.atomic(_database(plane)):
        # SQLite lets a transaction wait for another writer only if it has read nothing yet, so this one writes first.
        tokens(plane).filter(id="").update(note="")
        yield


def _join(plane: "ControlPlane", person: Person, names: list[str]) -> None:
    """A group that is left empty stays, since another app may own it."""
    if _has_groups():
        person.groups.set([Group.objects.using(_database(plane)).get_or_create(name=name)[0].pk for name in names])


def _hashed(password: str | None) -> str:
    if password is not None:
        if len(password) < SHORTEST_PASSWORD or not password.isprintable():
            raise BadRequest(f"a password must be at least {SHORTEST_PASSWORD} printable characters")
        try:
            validate_password(password)
        except ValidationError as error:
            raise BadRequest(f"AUTH_PASSWORD_VALIDATORS refuse the password: {_reasons(error)}") from None
    return make_password(password)


def _reasons(error: ValidationError | IntegrityError) -> str:
    if isinstance(error, IntegrityError):
        return str(error).partition("\n")[0]
    if hasattr(error, "error_dict"):
        return " ".join(f"{field}: {' '.join(messages)}" for field, messages in error.message_dict.items())
    return " ".join(error.messages)


def _checked_groups(plane: "ControlPlane", groups: Iterable[str]) -> list[str]:
    names = sorted(set(groups))
    if names and not _has_groups():
        raise BadRequest(f"{_model()._meta.label} has no groups; bind roles to the user's name")
    for name in names:
        _check_text("the name of a group", name)
        # A host project names its own groups as it likes.
        if plane.config.standalone or not Group.objects.using(_database(plane)).filter(name=name).exists():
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


def _unreserved(name: str) -> str:
    """A name that already has the prefix gets it again, so that no two names become one."""
    return f"{_RENAMED}{name}" if _is_reserved(name) or name.startswith(_RENAMED) else name

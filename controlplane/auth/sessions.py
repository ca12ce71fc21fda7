"""The web admin's sessions, and the tokens of people who have no account here. Both are rows that every replica reads.

A row holds only a hash of its secret. Whether an actor may end one is for the caller to decide.
"""

import base64
import hashlib
import secrets
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from controlplane import audit
from controlplane.auth import people
from controlplane.auth.identity import CREDENTIAL_ID, Identity
from controlplane.models import Session
from resources.machinery import meta
from resources.machinery.errors import NotFound
from resources.registry.access import User

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

    from controlplane.app import ControlPlane

Way = Session.Way
MOST_PER_NAME = 100  # A further one ends the oldest, so that nobody can fill the table.


def seal(plane: "ControlPlane", purpose: str) -> "Fernet":
    from cryptography.fernet import Fernet  # It is slow to import, and many servers never need it.

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"{purpose}:{plane.keys.secret_key}".encode()).digest()))


def live(plane: "ControlPlane", name: str | None = None) -> QuerySet[Session]:
    """Everyone's, or those of one name."""
    found = _rows(plane).filter(expires__gt=datetime.now(UTC)).order_by("username", "created")
    if name is None:
        return found
    return found.filter(username=name) if name.isprintable() else found.none()


def begin(plane: "ControlPlane", way: Way, user: User, expires: datetime, proof: str) -> str:
    """The secret, which cannot be had again. `proof` is what the session ends with: see `Session.proof`."""
    session_id, now = secrets.token_hex(6), datetime.now(UTC)
    secret = f"{people.TOKEN_PREFIX}{session_id}:{secrets.token_urlsafe(32)}"
    if surplus := list(live(plane, user.name).reverse().values_list("id", flat=True)[MOST_PER_NAME - 1 :]):
        end(plane, user.name, _rows(plane).filter(id__in=surplus))
    with plane.store.write_lock():
        _rows(plane).filter(expires__lte=now).delete()
        _rows(plane).create(
            id=session_id,
            digest=_digest(plane, secret),
            way=way,
            username=user.name,
            user=asdict(user),
            proof=seal(plane, secret).encrypt(proof.encode()).decode(),
            created=now,
            expires=expires,
        )
    details = {"way": way.value, "expires": meta.timestamp(expires)}
    audit.record_change(plane, user.name, "create", "sessions", session_id, details)
    return secret


def from_now(seconds: float) -> datetime:
    return datetime.now(UTC) + min(timedelta(seconds=min(seconds, 1e10)), people.LONGEST_LIFETIME)


def find(plane: "ControlPlane", secret: str) -> tuple[Session, str] | None:
    """The row, and its proof in the clear."""
    if not secret or not (row := live(plane).filter(digest=_digest(plane, secret)).first()):
        return None
    return row, seal(plane, secret).decrypt(row.proof).decode()


def vouched_for(plane: "ControlPlane", row: Session, issuer: str) -> User | None:
    """The person as an issuer or a proxy named them, unless that is no longer trusted. A proxy has no `issuer`."""
    if not (issuer in plane.authenticator.issuers if issuer else plane.authenticator.proxy):
        return None
    extra = {key: tuple(values) for key, values in row.user["extra"].items()}
    return User(**row.user | {"groups": tuple(row.user["groups"]), "extra": extra})


def identity_of(plane: "ControlPlane", token: str) -> Identity | None:
    """What a downloaded kubeconfig's token proves. A cookie's secret proves nothing to the API."""
    found = find(plane, token)
    if not found or (row := found[0]).way != Way.KUBECONFIG or not (user := vouched_for(plane, *found)):
        return None
    return Identity(replace(user, extra={**user.extra, CREDENTIAL_ID: (f"token={row.id}",)}), row.expires.timestamp())


def end(plane: "ControlPlane", actor: str, rows: QuerySet[Session]) -> int:
    """How many have ended. It holds in every replica once this returns."""
    if not (ways := set(rows.values_list("way", flat=True))):
        return 0
    # Processes remember only the tokens of kubeconfigs.
    with plane.store.changing_cached() if Way.KUBECONFIG in ways else plane.store.write_lock():
        ended = list(rows.values_list("id", "username"))
        rows.delete()
    for session_id, name in ended:
        audit.record_change(plane, actor, "delete", "sessions", session_id, {"user": name})
    return len(ended)


def revoke(plane: "ControlPlane", actor: str, given: str) -> str:
    """Ends the session or the user's token that has this id or this text, and returns the id."""
    wanted = given.split(":")[1] if given.startswith(people.TOKEN_PREFIX) else given
    with suppress(NotFound):
        return people.revoke_token(plane, actor, given)
    if not end(plane, actor, live(plane).filter(id=wanted)):
        raise people.no_token(wanted)
    return wanted


def _rows(plane: "ControlPlane") -> QuerySet[Session]:
    return Session.objects.using(plane.store.alias)


def _digest(plane: "ControlPlane", secret: str) -> str:
    """With the secret key in it, so that replacing that key ends every session."""
    return people.digest_of(f"{plane.keys.secret_key}:{secret}")

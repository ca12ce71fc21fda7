"""The signed tokens of service accounts.

Nothing is stored. A token names its account, and perhaps one more object, by uid, and each use looks them up.
"""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from controlplane.auth.account_issuer import AccountIssuer
from controlplane.auth.identity import AUTHENTICATED, CREDENTIAL_ID, Identity
from resources.concurrency.event_loop import off_loop
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import NODES, PODS, SECRETS, SERVICE_ACCOUNTS, ObjectKey
from resources.registry.access import User, service_account
from resources.storage import reads
from resources.storage.store import Store

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

# What a token can be bound to, by kind. A kind in lower case is its claim. A pod's token names the pod's node too
# but does not depend on it, so the order matters.
BINDABLE = {"Pod": PODS, "Secret": SECRETS, "Node": NODES}

_OWN_CLAIMS = "kubernetes.io"
_DELETION_LEEWAY = timedelta(minutes=1)  # for an object that finalizers hold past its deletionTimestamp
_MOST_REMEMBERED = 4096
_LONGEST_REMEMBERED = 4096


class _Anchor(NamedTuple):
    """An object without which a token is void."""

    resource: str
    key: ObjectKey
    uid: str

    def holds(self, store: Store) -> bool:
        row = reads.get(store, self.resource, self.key)
        if row is None:
            return False
        metadata = row.parse()["metadata"]
        deleted = metadata.get("deletionTimestamp")
        overdue = deleted and meta.parse_timestamp(deleted) + _DELETION_LEEWAY < meta.now()
        return metadata["uid"] == self.uid and not overdue


class _NotOurs(Exception):
    """Raised and not returned, so that a wrong token takes no place in the cache."""


def issue(
    plane: "ControlPlane", account: Object, bound: Mapping[str, Object], audiences: Sequence[str], expires: datetime
) -> str:
    """`bound` holds the metadata of the further objects that the token names, by kind."""
    account_key = meta.key_of(account)
    now = int(meta.now().timestamp())
    named = {
        kind.lower(): {key: metadata[key] for key in ("name", "uid") if key in metadata}
        for kind, metadata in {**bound, "ServiceAccount": account["metadata"]}.items()
    }
    claims = {
        "aud": list(audiences),
        "exp": int(expires.timestamp()),
        "iat": now,
        "iss": plane.account_issuer.name,
        "jti": str(uuid.uuid4()),
        _OWN_CLAIMS: {"namespace": account_key.namespace, **named},
        "nbf": now,
        "sub": service_account(account_key).name,
    }
    return plane.account_issuer.keys.sign(claims)


class ServiceAccountTokens:
    def __init__(self, plane: "ControlPlane") -> None:
        self._plane = plane
        self._verified = partial(off_loop, _verify, plane)  # The first one imports PyJWT, which takes a while.
        self._remembered = lru_cache(_MOST_REMEMBERED)(self._verified)

    def identity_of(self, token: str) -> Identity | None:
        if token.count(".") != 2:
            return None
        try:
            identity, anchors = (self._remembered if len(token) <= _LONGEST_REMEMBERED else self._verified)(token)
        except _NotOurs:
            return None
        return identity if all(anchor.holds(self._plane.store) for anchor in anchors) else None


def _verify(plane: "ControlPlane", token: str) -> tuple[Identity, list[_Anchor]]:
    """Which audiences count is for the caller to say."""
    issuer = plane.account_issuer
    claims = issuer.keys.verified_claims(token)
    if claims is None or claims.get("iss") not in issuer.names:
        raise _NotOurs
    try:
        return _identity_in(claims, issuer)
    except (KeyError, TypeError, AttributeError):  # A key that the operator has added may sign other things too.
        raise _NotOurs from None


def _identity_in(claims: Object, issuer: AccountIssuer) -> tuple[Identity, list[_Anchor]]:
    named = claims[_OWN_CLAIMS]
    extra = {CREDENTIAL_ID: (f"JTI={claims['jti']}",)} | {
        f"authentication.kubernetes.io/{claim}-{key}": (value,)
        for claim in ("pod", "node")
        for key, value in named.get(claim, {}).items()
    }
    account = service_account(ObjectKey(named["namespace"], named["serviceaccount"]["name"]))
    user = User(account.name, (*account.groups, AUTHENTICATED), named["serviceaccount"]["uid"], extra)
    anchors = _anchors(named)
    bound_to = next(((anchor.resource, str(anchor.key)) for anchor in anchors[1:]), None)
    audiences = issuer.with_other_names([claims["aud"]] if isinstance(claims["aud"], str) else claims["aud"])
    return Identity(user, float(claims["exp"]), audiences, bound_to), anchors


def _anchors(named: Object) -> list[_Anchor]:
    bound = [(resource, named[kind.lower()]) for kind, resource in BINDABLE.items() if kind.lower() in named]
    return [
        _Anchor(resource.resource, ObjectKey("" if resource == NODES else named["namespace"], it["name"]), it["uid"])
        for resource, it in [(SERVICE_ACCOUNTS, named["serviceaccount"]), *bound[:1]]
    ]

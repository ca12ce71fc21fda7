"""The user whom a client certificate names. The handshake has verified it, and no header can stand in for it."""

import hashlib
import ssl
from dataclasses import dataclass
from typing import Any

from controlplane.auth.identity import ANONYMOUS_NAME, AUTHENTICATED, CREDENTIAL_ID, UNAUTHENTICATED
from resources.registry.access import User

SCOPE_KEY = "client_certificate"
_UID = "1.3.6.1.4.1.57683.2"  # Kubernetes' attribute of a subject


@dataclass(frozen=True, eq=False)
class ClientCertificate:
    user: User
    expires: float  # in seconds since 1970. A connection can outlast it.
    digest: str

    @classmethod
    def of_peer(cls, connection: ssl.SSLObject) -> "ClientCertificate | None":
        """The common name is the user, and each organization a group. Without a name, it is no credential."""
        verified: Any = connection.getpeercert()
        subject = [attribute for part in (verified or {}).get("subject", ()) for attribute in part]
        if not (name := dict(subject).get("commonName")):
            return None
        digest = hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()
        groups = [value for attribute, value in subject if attribute == "organizationName"]
        if name != ANONYMOUS_NAME and AUTHENTICATED not in groups and UNAUTHENTICATED not in groups:
            groups.append(AUTHENTICATED)
        user = User(name, tuple(groups), dict(subject).get(_UID, ""), {CREDENTIAL_ID: (f"X509SHA256={digest}",)})
        return cls(user, ssl.cert_time_to_seconds(verified["notAfter"]), digest)

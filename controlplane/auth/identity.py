"""What a token proves, and the names that Kubernetes gives to callers."""

import math
from typing import NamedTuple

from resources.registry.access import User

AUTHENTICATED = "system:authenticated"
UNAUTHENTICATED = "system:unauthenticated"
ADMIN_NAME = "admin"
ANONYMOUS_NAME = "system:anonymous"
CREDENTIAL_ID = "authentication.kubernetes.io/credential-id"
API_AUDIENCE = "https://kubernetes.default.svc.cluster.local"  # by which a token names this server


class Identity(NamedTuple):
    user: User
    expires: float = math.inf  # in seconds since 1970
    audiences: tuple[str, ...] = (API_AUDIENCE,)
    bound_to: tuple[str, str] | None = None  # the resource and path of the pod, secret or node that it ends with

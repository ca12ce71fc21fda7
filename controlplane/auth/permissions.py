"""Authorizes a request as it begins, and a watch again whenever the grants may have changed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from controlplane.auth.authentication import ANONYMOUS, Credentials
from resources.machinery.errors import StatusError
from resources.registry.access import Access
from resources.registry.context import Context

if TYPE_CHECKING:
    from controlplane.app import ControlPlane


class IsAuthorized(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        if not view.public:
            view.context.require(view.context.access)
        return True


class Permit(NamedTuple):
    plane: "ControlPlane"
    credentials: Credentials
    access: Access
    bound_to: tuple[str, str] | None  # its deletion voids the token, but does not raise the cache generation

    @classmethod
    def of(cls, plane: "ControlPlane", credentials: Credentials, access: Access) -> "Permit":
        return cls(plane, credentials, access, credentials.bound_to(plane))

    @property
    def needs_polling(self) -> bool:
        return self.plane.authenticator.needs_polling(self.credentials.token)

    def still_holds(self) -> bool:
        return not revoked_among([self])


def revoked_among(permits: Iterable[Permit]) -> set[Permit]:
    """Of one control plane's permits. Each caller is identified once, however many watches they have."""
    callers: dict[Credentials, Context | None] = {}
    revoked = set()
    for permit in permits:
        if permit.credentials not in callers:
            callers[permit.credentials] = _identified(permit)
        if not ((context := callers[permit.credentials]) and context.allows(permit.access)):
            revoked.add(permit)
    return revoked


def _identified(permit: Permit) -> Context | None:
    context = permit.plane.new_context(ANONYMOUS)
    try:
        permit.credentials.identify(context, may_wait=False)  # Every watch would wait with it.
    except StatusError:
        return None
    return context

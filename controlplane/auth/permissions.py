"""Authorizes a request as it begins, and a watch again whenever the grants may have changed."""

from typing import TYPE_CHECKING, Any, NamedTuple

from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from controlplane.auth.authentication import ANONYMOUS, Credentials
from resources.machinery.errors import StatusError
from resources.registry.access import Access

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

    def still_holds(self) -> bool:
        context = self.plane.new_context(ANONYMOUS)
        try:
            self.credentials.identify(context)
        except StatusError:
            return False
        return context.allows(self.access)

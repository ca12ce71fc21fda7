"""Authorizes a request as it begins, and a watch again whenever the grants may have changed."""

from typing import Any, NamedTuple

from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from controlplane import runtime
from controlplane.auth.authentication import ANONYMOUS, Credentials
from resources.machinery.errors import StatusError
from resources.registry.access import Access


class IsAuthorized(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        if not view.public:
            view.context.require(view.context.access)
        return True


class Permit(NamedTuple):
    credentials: Credentials
    access: Access
    bound_to: tuple[str, str] | None  # its deletion voids the token, but raises no epoch

    @classmethod
    def of(cls, credentials: Credentials, access: Access) -> "Permit":
        return cls(credentials, access, credentials.bound_to())

    def still_holds(self) -> bool:
        context = runtime.new_context(ANONYMOUS)
        try:
            self.credentials.identify(context)
        except StatusError:
            return False
        return context.allows(self.access)

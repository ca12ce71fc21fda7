"""Decides what each user may do."""

from collections.abc import Sequence

from resources.machinery.meta import Object
from resources.registry.access import MASTERS, Access, User


class RbacAuthorizer:
    def allows(self, user: User, access: Access) -> bool:
        return MASTERS in user.groups

    def rules_for(self, user: User, namespace: str) -> Sequence[Object]:
        return ()


authorizer = RbacAuthorizer()

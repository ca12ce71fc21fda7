"""The rule for every user whom an issuer, a proxy or an authenticator class names."""

from dataclasses import replace

from controlplane.auth.identity import AUTHENTICATED
from controlplane.config.reserved import is_reserved
from resources.machinery.errors import Unauthorized
from resources.machinery.field import show
from resources.registry.access import User


def admitted(user: User) -> User:
    """The user without reserved groups, and among the authenticated. Raises Unauthorized for a reserved name."""
    if not user.name.strip() or not user.name.isprintable():
        raise Unauthorized(f"the user name {show(user.name)} is empty or holds a character that cannot be printed")
    if is_reserved(user.name):
        raise Unauthorized(f"the user name {show(user.name)} is reserved")
    groups = [group for group in user.groups if group and group.isprintable() and not is_reserved(group)]
    return replace(user, groups=(*groups, AUTHENTICATED))

"""The flags that say who may call: `--token-auth-file` and `--authorization-mode`."""

import csv
from collections.abc import Sequence
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from controlplane.auth.identity import AUTHENTICATED
from controlplane.envtest.flags import Refused
from resources.registry.access import User


def static_tokens(file: str) -> dict[str, User]:
    """From lines of `token,user,uid`, with an optional column of groups."""
    try:
        rows = list(csv.reader(Path(file).read_text("utf-8-sig").splitlines(), skipinitialspace=True))
    except (OSError, UnicodeError, csv.Error) as error:
        raise ImproperlyConfigured(f"cannot read --token-auth-file: {error}") from None
    tokens = {}
    for number, row in enumerate(rows, 1):
        match row:
            case [token, name, uid, *rest] if token:
                groups = filter(None, rest[0].split(",") if rest else ())
                tokens[token] = User(name, tuple(dict.fromkeys((*groups, AUTHENTICATED))), uid)
            case _ if "".join(row).strip():
                raise ImproperlyConfigured(f"line {number} of --token-auth-file {file} needs a token, a user and a uid")
    return tokens


def allows_all(modes: Sequence[str]) -> bool:
    """Whether every caller who has signed in may do anything, as is kube-apiserver's default. Raises Refused."""
    if not modes or "AlwaysAllow" in modes:
        return True
    if other := next((mode for mode in modes if mode != "RBAC"), ""):
        raise Refused("authorization-mode", f"it has RBAC and AlwaysAllow, but not {other}", other)
    return False

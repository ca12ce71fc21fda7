"""The secrets of a data folder. Each is made on first use and kept; deleting its file and restarting replaces it."""

import secrets
from functools import cache
from pathlib import Path

from django.conf import settings

from controlplane.server.folder import write_private


@cache
def admin_token() -> str:
    return _secret(settings.KEYS_DIR / "admin.token")


@cache
def secret_key() -> str:
    return _secret(settings.KEYS_DIR / "secret.key")


@cache
def service_account_key() -> str:
    return _secret(settings.KEYS_DIR / "service-account.key")


def _secret(path: Path) -> str:
    secret = path.read_text().strip() if path.exists() else ""
    if not secret:
        secret = secrets.token_urlsafe(40)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, secret.encode())
    return secret

"""The secrets of a keys folder. Each is made on first use and kept; deleting its file and restarting replaces it."""

import secrets
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from controlplane.server.folder import making_keys, write_private


@cache
def admin_token() -> str:
    return _secret(settings.KEYS_DIR / "admin.token")


@cache
def secret_key() -> str:
    return _secret(settings.KEYS_DIR / "secret.key")


@cache
def service_account_key() -> str:
    return _secret(settings.KEYS_DIR / "service-account.key")


def folder_id(create: bool) -> str:
    """Tells this folder, and its copies, from any other. Empty if it has none."""
    path = settings.KEYS_DIR / "keys.id"
    return _secret(path) if create else _read(path)


def _secret(path: Path) -> str:
    if not _read(path):
        with making_keys(path.parent):
            if not _read(path):
                write_private(path, secrets.token_urlsafe(40).encode())
    return _read(path)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip() if path.exists() else ""
    except OSError as error:
        raise ImproperlyConfigured(f"cannot read {path}: {error.strerror}") from None

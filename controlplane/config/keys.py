"""The secrets of a keys folder. Each is made on first use and kept; deleting its file and restarting replaces it."""

import secrets
from functools import cached_property
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from controlplane.config.folder import making_keys, write_private


class Keys:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def admin_token(self) -> str:
        return _secret(self._folder / "admin.token")

    @cached_property
    def secret_key(self) -> str:
        return _secret(self._folder / "secret.key")

    @cached_property
    def service_account_key(self) -> str:
        return _secret(self._folder / "service-account.key")

    def folder_id(self, create: bool) -> str:
        """Tells this folder, and its copies, from any other. Empty if it has none."""
        path = self._folder / "keys.id"
        return _secret(path) if create else _read(path)

    def load(self) -> None:
        """Make those that are missing, and read them all, so that no request has to."""
        _ = self.admin_token, self.secret_key, self.service_account_key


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

"""This server as the issuer of service accounts' tokens: its names, which are also its audiences, and its keys."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from django.core.exceptions import ImproperlyConfigured

from controlplane.auth.identity import API_AUDIENCE
from controlplane.config.keys import Keys
from controlplane.config.options import Config

if TYPE_CHECKING:
    from controlplane.auth.signing_keys import SigningKeys


class AccountIssuer:
    def __init__(self, config: Config, folder: Keys) -> None:
        self._config, self._folder = config, folder
        self.default_audiences = tuple(config.service_account_issuers) or (API_AUDIENCE,)
        self.name = self.default_audiences[0]
        # The default name always counts, so that choosing another one voids no token.
        self.names = tuple(dict.fromkeys((*self.default_audiences, API_AUDIENCE)))

    @cached_property
    def keys(self) -> "SigningKeys":
        from controlplane.auth.signing_keys import SigningKeys

        return SigningKeys(self._config, self._folder.service_account_key)

    def load(self, outside_issuers: Iterable[str]) -> None:
        """Read the key files that the settings name, so that a bad one stops the start. Raises ImproperlyConfigured."""
        if shared := set(self.names).intersection(outside_issuers):
            raise ImproperlyConfigured(
                f"the authentication configuration has the issuer {min(shared)}, which is that of the service accounts"
            )
        if self._config.service_account_signing_key_file or self._config.service_account_key_files:
            _ = self.keys

    def with_other_names(self, audiences: Iterable[str]) -> tuple[str, ...]:
        """A token for one of this server's names is for all of them."""
        given = tuple(audiences)
        return given if set(given).isdisjoint(self.names) else tuple(dict.fromkeys((*given, *self.names)))

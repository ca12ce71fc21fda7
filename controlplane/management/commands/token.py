"""`controlplane token`: the bearer tokens of users."""

import re
from argparse import Namespace
from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlsplit

from controlplane.config import kubeconfig
from controlplane.config.options import Config
from controlplane.management.folder_command import ACTOR, FolderCommand
from resources.machinery import meta
from resources.machinery.duration import parse_duration
from resources.machinery.errors import BadRequest


class Command(FolderCommand):
    help = "Create, list and revoke the tokens of users."

    def add_actions(self) -> None:
        create = self.action("create", self._create, "print a new token, which cannot be shown again")
        create.add_argument("user")
        create.add_argument("--expires", metavar="DURATION", help="such as 90m, 24h or 30d (default: never)")
        create.add_argument("--note", default="", metavar="TEXT", help="what the token is for")
        create.add_argument("--kubeconfig", action="store_true", help="print a whole kubeconfig")
        create.add_argument(
            "--server", metavar="URL", help="the address in it (default: the external URL, or the administrator's)"
        )
        self.action("list", self._list, "list tokens and sessions").add_argument(
            "user", nargs="?", help="only this user's"
        )
        self.action("revoke", self._revoke, "revoke a token or a session").add_argument(
            "id", help="as `token list` shows it"
        )

    def _create(self, options: Namespace) -> None:
        from controlplane.auth import people

        lifetime = None if options.expires is None else _lifetime(options.expires)
        # Read first, so that a failure leaves no token that nobody has seen.
        cluster = _cluster(self.plane.config, options.server) if options.kubeconfig or options.server else None
        _, token = people.create_token(self.plane, ACTOR, options.user, lifetime, options.note)
        self.stdout.write(kubeconfig.render(*cluster, token, options.user) if cluster else token)

    def _list(self, options: Namespace) -> None:
        from controlplane.auth import people, sessions

        ours = sessions.live(self.plane, options.user)
        if options.user is None:
            tokens = people.tokens(self.plane)
        elif ours:  # Whoever comes by single sign-on has no account.
            everyone = people.tokens(self.plane)
            tokens = everyone.filter(**{f"user__{people.users(self.plane).model.USERNAME_FIELD}": options.user})
        else:
            tokens = people.tokens_of(self.plane, people.person_named(self.plane, options.user))
        rows = (
            (
                token.id,
                str(token.user.get_username()),
                "expired" if token.has_expired else "valid" if token.user.is_active else "disabled",
                meta.timestamp(token.created),
                meta.timestamp(token.expires) if token.expires else "never",
                token.note,
            )
            for token in tokens
        )
        more = (
            (
                each.id,
                each.username,
                "valid",
                *map(meta.timestamp, (each.created, each.expires)),
                str(sessions.Way(each.way).label),
            )
            for each in ours
        )
        self.write_table(("ID", "USER", "STATUS", "CREATED", "EXPIRES", "NOTE"), [*rows, *more])

    def _revoke(self, options: Namespace) -> None:
        from controlplane.auth import sessions

        self.stdout.write(f"token {sessions.revoke(self.plane, ACTOR, options.id)} revoked")


def _lifetime(text: str) -> timedelta:
    """Go's form of a duration, which may start with days."""
    days, unit, rest = text.partition("d")
    try:
        if unit:
            return timedelta(int(days), parse_duration(rest or "0"))
        return timedelta(seconds=parse_duration(text))
    except (ValueError, OverflowError):
        raise BadRequest(f"--expires must be a duration such as 90m, 24h or 30d, not {text!r}") from None


def _cluster(config: Config, url: str | None) -> tuple[str, bytes]:
    """The server's address and authority."""
    folder = config.data_dir
    if config.external_url and url in (None, config.external_url):
        return config.external_url, kubeconfig.external_authority(config)
    url = url or kubeconfig.server_in(folder / "kubeconfig")
    if not url or not re.fullmatch(r"https://[\w.:/\[\]-]*[\w/\]]", url, re.ASCII):
        raise BadRequest("give the server's address with --server, as in https://example.com:6443")
    if not config.standalone and not _reaches_our_serve(config, url):
        return url, b""  # Another server or a proxy has the certificate, so the client's system must vouch for it.
    if (folder / "kubeconfig").exists():
        return url, kubeconfig.authority_in(folder / "kubeconfig")
    return url, kubeconfig.authority(config)


def _reaches_our_serve(config: Config, url: str) -> bool:
    """Whether `serve` has run at this address, or has issued itself a certificate for this host."""
    from cryptography import x509

    from controlplane.server.tls import TlsFiles

    if url == kubeconfig.server_in(config.data_dir / "kubeconfig"):
        return True
    with suppress(OSError, ValueError):
        certificate = x509.load_pem_x509_certificate(TlsFiles(config.data_dir).certificate.read_bytes())
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return urlsplit(url).hostname in {str(name.value) for name in names}
    return False

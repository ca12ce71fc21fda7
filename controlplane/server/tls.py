"""The certificate that the server shows, issued or the user's own, and the authority of its clients' certificates."""

import ipaddress
import multiprocessing
import os
import re
import signal
import ssl
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from django.core.exceptions import ImproperlyConfigured

from controlplane.config import variables
from controlplane.config.options import Config
from controlplane.config.variables import Variable

CERTIFICATE_SECONDS = 820 * 86400  # macOS refuses more than 825 days.
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_HOST_NAME = re.compile(r"(\*\.)?[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)


@dataclass(frozen=True)
class KeyPair:
    """In PEM. Workers serve these bytes, whatever happens to the files that they came from."""

    certificate: bytes
    key: bytes = field(repr=False)
    client_authority: bytes = b""  # If there is one, the handshake asks the client for a certificate.


def nameless_file(content: bytes) -> IO[bytes]:
    """TLS libraries take only paths. This gives them the very bytes that were checked, and on Linux needs no disk."""
    file = open(os.memfd_create("tls"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


def client_authority(file: Path | None) -> bytes:
    """The certificates in the file of --client-ca-file, if there is one. Raises ImproperlyConfigured."""
    if file is None:
        return b""
    try:
        found = b"\n".join(_CERTIFICATE.findall(file.read_bytes()))
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_verify_locations(cadata=found.decode("ascii"))
    except (ssl.SSLError, ValueError):
        raise ImproperlyConfigured(f"--client-ca-file {file} must hold one or more certificates in PEM") from None
    except OSError as error:
        raise ImproperlyConfigured(f"cannot read --client-ca-file {file}: {error.strerror}") from None
    return found


class UnusablePair(Exception):
    """The server cannot complete a handshake with it."""


class UntrustedPair(Exception):
    """A client that trusts the authority would refuse it."""


@dataclass(frozen=True)
class TlsFiles:
    """Each replica has a certificate of its own, from the authority in the keys folder."""

    folder: Path
    keys_folder: Path | None = None

    @property
    def authority(self) -> Path:
        return (self.keys_folder or self.folder) / "ca.crt"

    @property
    def authority_key(self) -> Path:
        return self.authority.with_name("ca.key")

    @property
    def certificate(self) -> Path:
        return self.folder / "server.crt"

    @property
    def key(self) -> Path:
        return self.folder / "server.key"


class Issued:
    pair: KeyPair

    def __init__(self, files: TlsFiles, names: list[str], seconds: float) -> None:
        self._files, self._names, self._seconds = files, names, seconds
        self._issued = time.time()

    def authority(self) -> bytes:
        return self._files.authority.read_bytes()

    @contextmanager
    def prepared_meanwhile(self) -> Iterator[None]:
        """Issue it in a short-lived process, so the server neither waits for `cryptography` nor keeps it."""
        outcomes, report = multiprocessing.Pipe(duplex=False)
        issuer = multiprocessing.get_context("fork").Process(target=self._issue_and_report, args=(report,))
        with outcomes, report:
            issuer.start()
            try:
                yield
            finally:
                issuer.join()
            outcome = outcomes.recv() if outcomes.poll() else f"cannot issue {self._files.certificate}"
        if not isinstance(outcome, KeyPair):
            raise ImproperlyConfigured(outcome)
        self.pair = outcome

    def renew(self) -> None:
        """Issue another once two thirds of its life have passed."""
        if time.time() >= self._issued + self._seconds * 2 / 3:
            self.pair, self._issued = self._issue(), time.time()

    def _issue(self) -> KeyPair:
        from controlplane.server import certificates

        try:
            return certificates.issue(self._files, self._names, self._seconds)
        except OSError as error:
            raise ImproperlyConfigured(f"cannot write {self._files.certificate}: {error.strerror}") from None

    def _issue_and_report(self, report: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
        try:
            report.send(self._issue())
        except ImproperlyConfigured as error:
            report.send(str(error))


class Provided:
    def __init__(self, certificate: Path, key: Path, authority: Path | None) -> None:
        self._certificate, self._key, self._authority = certificate, key, authority
        self.pair, self._trusted = self._read()

    def authority(self) -> bytes:
        """Empty if clients are to trust their system's authorities."""
        return self._trusted or b""

    @contextmanager
    def prepared_meanwhile(self) -> Iterator[None]:
        self._check(self.pair, self._trusted)
        yield

    def renew(self) -> None:
        """Take the pair that the files hold now. Raises ImproperlyConfigured if it is of no use."""
        pair, trusted = self._read()
        if pair != self.pair:
            self._check(pair, trusted)
            self.pair, self._trusted = pair, trusted

    def _read(self) -> tuple[KeyPair, bytes | None]:
        try:
            pair = KeyPair(self._certificate.read_bytes(), self._key.read_bytes())
            return pair, self._authority.read_bytes() if self._authority else None
        except OSError as error:
            raise ImproperlyConfigured(f"cannot read {error.filename}: {error.strerror}") from None

    def _check(self, pair: KeyPair, trusted: bytes | None) -> None:
        from controlplane.server import trial  # It imports this module.

        try:
            trial.check(pair, trusted)
        except UntrustedPair as cause:
            raise ImproperlyConfigured(f"{self._authority} does not vouch for {self._certificate}: {cause}") from None
        except UnusablePair as cause:
            raise ImproperlyConfigured(
                f"{self._certificate} and {self._key} must be a certificate and its key, in PEM and with no passphrase,"
                f" of the type RSA (2048 to 4096 bits), ECDSA (P-256 or P-384) or Ed25519: {cause}"
            ) from None


Identity = Issued | Provided


def identity(config: Config, own_names: list[str]) -> Identity:
    """As the flags ask."""
    certificate, key, authority = map(
        variables.path, (Variable.TLS_CERT_FILE, Variable.TLS_PRIVATE_KEY_FILE, Variable.TLS_CA_FILE)
    )
    added = [_checked(name) for name in variables.names(Variable.TLS_SAN)]
    if certificate and key:
        if added:
            raise ImproperlyConfigured("--tls-san cannot add a name to the certificate of --tls-cert-file")
        return Provided(certificate, key, authority)
    if certificate or key or authority:
        raise ImproperlyConfigured("a certificate of your own needs both --tls-cert-file and --tls-private-key-file")
    seconds = min(variables.seconds(Variable.CERTIFICATE_SECONDS, CERTIFICATE_SECONDS), CERTIFICATE_SECONDS)
    files = TlsFiles(config.data_dir, config.keys_dir)
    return Issued(files, list(dict.fromkeys([*own_names, *added])), seconds)


def _checked(name: str) -> str:
    if not _HOST_NAME.fullmatch(name):
        try:
            ipaddress.ip_address(name)
        except ValueError:
            raise ImproperlyConfigured(f"--tls-san must be a host name or an IP address, not {name!r}") from None
    return name

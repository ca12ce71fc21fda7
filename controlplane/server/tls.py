"""The certificate that the server shows: one that it issues to itself, or the user's own."""

import ipaddress
import multiprocessing
import re
import signal
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from controlplane.server import configuration
from controlplane.server.configuration import Variable

CERTIFICATE_SECONDS = 820 * 86400  # macOS refuses more than 825 days.
_HOST_NAME = re.compile(r"(\*\.)?[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)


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
    def __init__(self, files: TlsFiles, names: list[str], seconds: float) -> None:
        self.certificate, self.key = files.certificate, files.key
        self._files, self._names, self._seconds = files, names, seconds
        self._issued = time.time()

    def authority(self) -> bytes:
        return self._files.authority.read_bytes()

    @contextmanager
    def prepared_meanwhile(self) -> Iterator[None]:
        """Issue it in a short-lived process, so the server neither waits for `cryptography` nor keeps it."""
        faults, report = multiprocessing.Pipe(duplex=False)
        issuer = multiprocessing.get_context("fork").Process(target=self._issue_and_report, args=(report,))
        with faults, report:
            issuer.start()
            try:
                yield
            finally:
                issuer.join()
            if faults.poll() or issuer.exitcode:
                raise ImproperlyConfigured(faults.recv() if faults.poll() else f"cannot issue {self.certificate}")

    def renew(self) -> bool:
        """Once two thirds of its life have passed. Says whether there is a new one."""
        if time.time() < self._issued + self._seconds * 2 / 3:
            return False
        self._issue()
        return True

    def _issue(self) -> None:
        from controlplane.server import certificates

        certificates.issue(self._files, self._names, self._seconds)
        self._issued = time.time()

    def _issue_and_report(self, report: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
        try:
            self._issue()
        except (ImproperlyConfigured, OSError) as error:
            report.send(str(error))


class Provided:
    def __init__(self, certificate: Path, key: Path, authority: Path | None) -> None:
        self.certificate, self.key, self._authority = certificate, key, authority
        self._in_use = b""

    def authority(self) -> bytes:
        """Empty if clients are to trust their system's authorities."""
        return self._authority.read_bytes() if self._authority else b""

    @contextmanager
    def prepared_meanwhile(self) -> Iterator[None]:
        self.renew()
        yield

    def renew(self) -> bool:
        """Says whether the files hold a new certificate. Raises ImproperlyConfigured if it is of no use."""
        try:
            _, present, _ = self.key.read_bytes(), self.certificate.read_bytes(), self.authority()
        except OSError as error:
            raise ImproperlyConfigured(f"cannot read {error.filename}: {error.strerror}") from None
        if present == self._in_use:
            return False
        self._check()
        self._in_use = present
        return True

    def _check(self) -> None:
        server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            server.load_cert_chain(self.certificate, self.key, password="")
        except OSError:
            raise ImproperlyConfigured(
                f"{self.certificate} and {self.key} must be a certificate and its key, in PEM and with no passphrase"
            ) from None
        if self._authority:
            try:
                _shake_hands(server, self._authority)
            except ssl.SSLError as error:
                reason = getattr(error, "verify_message", "it holds no certificate in PEM")
                raise ImproperlyConfigured(
                    f"{self._authority} does not vouch for {self.certificate}: {reason}"
                ) from None


Identity = Issued | Provided


def identity(own_names: list[str]) -> Identity:
    """As the flags ask."""
    certificate, key, authority = map(
        configuration.path, (Variable.TLS_CERT_FILE, Variable.TLS_PRIVATE_KEY_FILE, Variable.TLS_CA_FILE)
    )
    added = [_checked(name) for name in configuration.names(Variable.TLS_SAN)]
    if certificate and key:
        if added:
            raise ImproperlyConfigured("--tls-san cannot add a name to the certificate of --tls-cert-file")
        return Provided(certificate, key, authority)
    if certificate or key or authority:
        raise ImproperlyConfigured("a certificate of your own needs both --tls-cert-file and --tls-private-key-file")
    seconds = min(configuration.seconds(Variable.CERTIFICATE_SECONDS, CERTIFICATE_SECONDS), CERTIFICATE_SECONDS)
    files = TlsFiles(configuration.data_dir(), configuration.keys_dir())
    return Issued(files, list(dict.fromkeys([*own_names, *added])), seconds)


def _checked(name: str) -> str:
    if not _HOST_NAME.fullmatch(name):
        try:
            ipaddress.ip_address(name)
        except ValueError:
            raise ImproperlyConfigured(f"--tls-san must be a host name or an IP address, not {name!r}") from None
    return name


def _shake_hands(server: ssl.SSLContext, authority: Path) -> None:
    """In memory, to see what a client would make of the chain and its dates."""
    client = ssl.create_default_context(cafile=authority)
    client.check_hostname = False
    client.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN  # Go's clients take any certificate as an anchor.
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    for side in [client.wrap_bio(back, there), server.wrap_bio(there, back, server_side=True)] * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()

"""The TLS files of a data folder."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


@dataclass(frozen=True)
class TlsFiles:
    folder: Path

    @property
    def authority(self) -> Path:
        return self.folder / "ca.crt"

    @property
    def authority_key(self) -> Path:
        return self.folder / "ca.key"

    @property
    def certificate(self) -> Path:
        return self.folder / "server.crt"

    @property
    def key(self) -> Path:
        return self.folder / "server.key"


@contextmanager
def issued_meanwhile(files: TlsFiles, names: list[str]) -> Iterator[None]:
    """Issue the certificate in a short-lived process, so the server neither waits for `cryptography` nor keeps it."""
    faults, report = multiprocessing.Pipe(duplex=False)
    issuer = multiprocessing.get_context("fork").Process(target=_issue, args=(files, names, report))
    with faults, report:
        issuer.start()
        try:
            yield
        finally:
            issuer.join()
        if faults.poll() or issuer.exitcode:
            raise ImproperlyConfigured(faults.recv() if faults.poll() else f"cannot issue {files.certificate}")


def _issue(files: TlsFiles, names: list[str], report: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    from controlplane.server import certificates

    try:
        certificates.issue(files, names)
    except (ImproperlyConfigured, OSError) as error:
        report.send(str(error))

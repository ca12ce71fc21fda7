"""The audit log's file, which the workers and the commands beside them all append to."""

import fcntl
import logging
import os
import stat
from pathlib import Path

import orjson
from django.core.exceptions import ImproperlyConfigured

from resources.machinery.meta import Object

_NOTE = "audit-log.link"  # in the data folder: a link to the log, for commands that are given only that folder

logger = logging.getLogger(__name__)


class AuditLog:
    def __init__(self, path: Path | None, data_dir: Path) -> None:
        self.path, self._note = path, data_dir / _NOTE

    def prepare(self) -> None:
        """Make sure that the server can write its log, and note where it is."""
        if self.path:
            try:
                _make_private(self.path)
            except OSError as error:
                raise ImproperlyConfigured(
                    f"cannot write to the audit log {self.path}: {error.strerror}; choose another with --audit-log"
                ) from None
        self._note.unlink(missing_ok=True)
        if self.path:
            self._note.symlink_to(self.path)

    def location(self) -> Path | None:
        """The log of this process, or else that of the last server to start on the data folder."""
        return self.path or (self._note.readlink() if self._note.is_symlink() else None)


def append(path: Path, event: Object) -> None:
    """Opens the file anew each time, so a rotation needs no signal. What it records has happened, so it never fails."""
    line = orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)
    try:
        descriptor = _open(path)
        try:
            # The kernel appends one write at a time. A lock of ours would stop every process if its holder froze.
            if (written := os.write(descriptor, line)) < len(line):
                # A part of a line would spoil the next one, whereas JSON may begin with blanks.
                start = os.lseek(descriptor, 0, os.SEEK_CUR) - written
                fcntl.fcntl(descriptor, fcntl.F_SETFL, 0)
                os.pwrite(descriptor, b" " * written, start)
                raise OSError(0, "there is no room")
        finally:
            os.close(descriptor)
    except OSError as error:
        logger.error("The audit log %s did not take an event (%s): %s", path, error.strerror, line.decode().rstrip())


def _open(path: Path) -> int:
    # O_NONBLOCK, or a named pipe with no reader would hold the caller for ever.
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)


def _make_private(path: Path) -> None:
    descriptor = _open(path)
    try:
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            raise OSError(0, "it is not a regular file")
        if mode & 0o077:
            os.fchmod(descriptor, 0o600)
    finally:
        os.close(descriptor)

"""The data folder, which one server uses at a time, and the keys folder. Only their owner can read what is in them."""

import errno
import fcntl
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.core.exceptions import ImproperlyConfigured

# The workers of a server that was killed outlive it by a moment, and hold its lock until they go.
_LOCK_PATIENCE_SECONDS = 1.0
_KEYS_PATIENCE_SECONDS = 10.0
_DRAFT_SUFFIX = ".partial"
_OPEN_FILES = Path("/proc/self/fd")


def create(folder: Path) -> None:
    """Make the data folder if it is missing. It may lie inside a project's repository, and holds keys."""
    if not folder.is_dir():
        with _explained(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise ImproperlyConfigured(
            f"cannot write to the data folder {folder}: {reason}; choose another with --data-dir"
        ) from None


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and hold it for this process and those it forks."""
    create(folder)
    with _explained(folder):
        _probe(folder)
        lock = open(os.open(folder / "serve.lock", os.O_WRONLY | os.O_CREAT, 0o600), "a")  # noqa: SIM115
    with lock:
        if not _lock(lock.fileno(), _LOCK_PATIENCE_SECONDS):
            raise ImproperlyConfigured(
                f"another server is using the data folder {folder}; stop it, or choose another with --data-dir"
            )
        yield


def is_occupied(folder: Path) -> bool:
    try:
        with (folder / "serve.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _probe(folder: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # On a full disk, a server may still serve reads.
            raise


@contextmanager
def making_keys(folder: Path) -> Iterator[None]:
    """Keep other replicas from making a key meanwhile. A folder that has them all is never written to."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "keys.lock").open("a") as lock:
            if not _lock(lock.fileno(), _KEYS_PATIENCE_SECONDS):
                raise ImproperlyConfigured(
                    f"another process has held {lock.name} for {_KEYS_PATIENCE_SECONDS:.0f} s;"
                    " resume or end it, and try again"
                )
            yield
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise ImproperlyConfigured(
            f"cannot write to the keys folder {folder}: {reason}; choose another with --keys-dir"
        ) from None


def _lock(descriptor: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)


def write_private(path: Path, content: bytes) -> None:
    """A file that is already right is left alone, which needs no free space. Raises ImproperlyConfigured."""
    with suppress(OSError):
        if path.stat().st_mode & 0o777 == 0o600 and path.read_bytes() == content:
            return
    try:
        with replacing(path) as draft:
            draft.write(content)
    except OSError as error:
        raise ImproperlyConfigured(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Replace the file whole, with mode 0600: no reader and no crash can leave or see a part of it.

    On Linux the draft has no name until it is whole, so it vanishes with a process that is killed. Elsewhere, the next
    write into the folder removes it.
    """
    _remove_abandoned_drafts(path.parent)
    name = f".controlplane-{secrets.token_hex(8)}{_DRAFT_SUFFIX}"
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        unnamed = _open_unnamed(path.parent)
        descriptor = unnamed or os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        with open(descriptor, "wb") as draft:
            with suppress(OSError):  # The lock marks the draft as in use, where the file system has locks.
                _lock(descriptor, _LOCK_PATIENCE_SECONDS)
            yield draft
            draft.flush()
            _sync(descriptor)
            if unnamed:
                os.link(_OPEN_FILES / str(unnamed), name, dst_dir_fd=folder)
            os.replace(name, path, src_dir_fd=folder)
        # Without this, a power cut could take back a key after the database has begun to depend on it.
        _sync(folder)
    finally:
        with suppress(OSError):
            os.unlink(name, dir_fd=folder)
        os.close(folder)


def _open_unnamed(folder: Path) -> int | None:
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # Not every file system has such files.
            return os.open(folder, os.O_WRONLY | os.O_TMPFILE, 0o600)
    return None


def _remove_abandoned_drafts(folder: Path) -> None:
    for path in folder.glob(f".controlplane-*{_DRAFT_SUFFIX}"):
        with suppress(OSError), path.open("r+b") as draft:
            # A draft that is new and empty may be one whose writer has yet to lock it.
            status = path.stat()
            if (status.st_size or status.st_mtime < time.time() - 60) and _lock(draft.fileno(), 0):
                path.unlink()


def _sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache, where a power cut loses it."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Network file systems lack it.
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)

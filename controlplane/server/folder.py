"""The data folder, which one server uses at a time, and the keys folder. Only their owner can read what is in them."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.core.exceptions import ImproperlyConfigured

# The workers of a server that was killed outlive it by a moment, and hold its lock until they go.
_LOCK_PATIENCE_SECONDS = 1.0


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and hold it for this process and those it forks."""
    os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        lock = (folder / "serve.lock").open("a")
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise ImproperlyConfigured(
            f"cannot write to the data folder {folder}: {reason}; choose another with --data-dir"
        ) from None
    with lock:
        deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
        while not _try_lock(lock.fileno()):
            if time.monotonic() > deadline:
                raise ImproperlyConfigured(
                    f"another server is using the data folder {folder}; stop it, or choose another with --data-dir"
                )
            time.sleep(0.01)
        yield


@contextmanager
def making_keys(folder: Path) -> Iterator[None]:
    """Keep other replicas from making a key meanwhile. A folder that has them all is never written to."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "keys.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise ImproperlyConfigured(
            f"cannot write to the keys folder {folder}: {reason}; choose another with --keys-dir"
        ) from None


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def write_private(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Replace the file whole, with mode 0600: no reader and no crash can leave or see a part of it."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as draft:
            yield draft
            draft.flush()
            os.fsync(descriptor)
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
    # Without this, a power cut could take back a key after the database has begun to depend on it.
    parent = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(parent)
    finally:
        os.close(parent)

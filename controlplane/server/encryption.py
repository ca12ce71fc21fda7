"""The life of the keys that seal Secrets: made at the first start, checked at each, rotated and pruned.

A rotation only adds a key, so it may stop anywhere, and earlier backups still load. Only `prune` removes one.
"""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from django.core.exceptions import ImproperlyConfigured

from controlplane.server import binding, database
from controlplane.server.folder import making_keys, write_private
from resources.machinery.errors import ServiceUnavailable
from resources.storage import resealing
from resources.storage.backends import Unavailable
from resources.storage.encryption import Key, encode_keys, key_file, key_name, keyring
from resources.storage.store import store

_REMEDY = "restore the file that belongs to this database; nothing was changed"


class Status(NamedTuple):
    keys: list[Key]  # the first seals
    bodies: dict[bytes, int]  # by the label of their key

    @property
    def retired(self) -> list[Key]:
        """Those that no stored body needs, though a backup may."""
        return [key for key in self.keys[1:] if key.label not in self.bodies]


def prepare() -> None:
    """Make sure that every stored Secret can be opened. Raises ImproperlyConfigured."""
    if not key_file().exists() and not resealing.census():
        with making_keys(key_file().parent):
            if not key_file().exists():
                _store([Key.generate()])
    status()


def status() -> Status:
    """Raises ImproperlyConfigured unless the file has every key that is in use."""
    with _key_file_explained():
        # A rotation may add a key, or a prune remove one, while the bodies are counted.
        earlier, bodies, keys = keyring.load(), resealing.census(), keyring.load()
    if missing := bodies.keys() - {key.label for key in (*earlier, *keys)}:
        names = ", ".join(sorted(map(key_name, missing)))
        raise ImproperlyConfigured(f"{key_file()} lacks the key {names}, which encrypts stored Secrets; {_REMEDY}")
    return Status(keys, bodies)


def rotate() -> tuple[Key, int]:
    """The new key, which is then the only one that seals, and how many bodies were moved to it."""
    with _changing_keys(), _resumable():
        keys, key = status().keys, Key.generate()
        # A commit checks its key under this lock, so none can store a body under an old key from here on.
        with store.write_lock():
            _store([key, *keys])
        moved = resealing.reseal(key)
    return key, moved


def prune() -> list[Key]:
    """Destroy the retired keys, and return them."""
    with _changing_keys():
        found = status()
        if found.retired:
            _store([key for key in found.keys if key not in found.retired])
    return found.retired


def adopt() -> str | None:
    """Bind the keys to the configured store. Returns the store that is refused from now on, if any."""
    if not key_file().parent.is_dir():
        raise ImproperlyConfigured(f"there is no keys folder {key_file().parent}; name one with --keys-dir")
    with database.start_lock():
        database.migrate()
        prepare()
        with store.write_lock():
            return binding.take_over()


def _store(keys: Sequence[Key]) -> None:
    write_private(key_file(), encode_keys(keys))


@contextmanager
def _key_file_explained() -> Iterator[None]:
    try:
        yield
    except ServiceUnavailable as error:
        raise ImproperlyConfigured(f"cannot use {key_file()}: {error}; {_REMEDY}") from None


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise ImproperlyConfigured(f"the rotation stopped: {error}; nothing is lost, so run it again") from None


@contextmanager
def _changing_keys() -> Iterator[None]:
    binding.check_owner()
    try:
        lock = key_file().with_suffix(".lock").open("a")
    except OSError as error:
        raise ImproperlyConfigured(f"cannot write to the keys folder {key_file().parent}: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ImproperlyConfigured(
                f"another rotation is under way and holds {lock.name}; wait for it, or end it, which loses nothing"
            ) from None
        yield

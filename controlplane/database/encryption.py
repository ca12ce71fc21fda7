"""The life of the keys that seal Secrets: made at the first start, checked at each, rotated and pruned.

A rotation only adds a key, so it may stop anywhere, and earlier backups still load. Only `prune` removes one.
"""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from django.core.exceptions import ImproperlyConfigured

from controlplane.config.folder import making_keys, write_private
from controlplane.database import binding, preparation, wording
from resources.machinery.errors import ServiceUnavailable
from resources.storage import resealing
from resources.storage.backends import Unavailable
from resources.storage.encryption import Key, encode_keys, key_name

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

_REMEDY = "restore the file that belongs to this database; nothing was changed"


class Status(NamedTuple):
    keys: list[Key]  # the first seals
    bodies: dict[bytes, int]  # by the label of their key

    @property
    def retired(self) -> list[Key]:
        """Those that no stored body needs, though a backup may."""
        return [key for key in self.keys[1:] if key.label not in self.bodies]


def prepare(plane: "ControlPlane") -> None:
    """Make sure that every stored Secret can be opened. Raises ImproperlyConfigured."""
    if not plane.store.keyring.file.exists() and not resealing.census(plane.store):
        with making_keys(plane.store.keyring.file.parent):
            if not plane.store.keyring.file.exists():
                _store(plane, [Key.generate()])
    status(plane)


def status(plane: "ControlPlane") -> Status:
    """Raises ImproperlyConfigured unless the file has every key that is in use."""
    with _key_file_explained(plane):
        # A rotation may add a key, or a prune remove one, while the bodies are counted.
        earlier, bodies, keys = plane.store.keyring.load(), resealing.census(plane.store), plane.store.keyring.load()
    if missing := bodies.keys() - {key.label for key in (*earlier, *keys)}:
        names = ", ".join(sorted(map(key_name, missing)))
        raise ImproperlyConfigured(
            f"{plane.store.keyring.file} lacks the key {names}, which encrypts stored Secrets; {_REMEDY}"
        )
    return Status(keys, bodies)


def rotate(plane: "ControlPlane") -> tuple[Key, int]:
    """The new key, which is then the only one that seals, and how many bodies were moved to it."""
    with _changing_keys(plane), _resumable():
        keys, key = status(plane).keys, Key.generate()
        # A commit checks its key under this lock, so none can store a body under an old key from here on.
        with plane.store.write_lock():
            _store(plane, [key, *keys])
        moved = resealing.reseal(plane.store, key)
    return key, moved


def prune(plane: "ControlPlane") -> list[Key]:
    """Destroy the retired keys, and return them."""
    with _changing_keys(plane):
        found = status(plane)
        if found.retired:
            _store(plane, [key for key in found.keys if key not in found.retired])
    return found.retired


def adopt(plane: "ControlPlane") -> str | None:
    """Bind the keys to the configured store. Returns the store that is refused from now on, if any."""
    if not plane.store.keyring.file.parent.is_dir():
        raise ImproperlyConfigured(
            f"there is no keys folder {plane.config.keys_dir}; name one with {wording.keys_option(plane.config)}"
        )
    with preparation.start_lock(plane):
        preparation.ensure_migrated(plane)
        prepare(plane)
        with plane.store.write_lock():
            return binding.take_over(plane)


def _store(plane: "ControlPlane", keys: Sequence[Key]) -> None:
    write_private(plane.store.keyring.file, encode_keys(keys))


@contextmanager
def _key_file_explained(plane: "ControlPlane") -> Iterator[None]:
    try:
        yield
    except ServiceUnavailable as error:
        raise ImproperlyConfigured(f"cannot use {plane.store.keyring.file}: {error}; {_REMEDY}") from None


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise ImproperlyConfigured(f"the rotation stopped: {error}; nothing is lost, so run it again") from None


@contextmanager
def _changing_keys(plane: "ControlPlane") -> Iterator[None]:
    binding.check_owner(plane)
    try:
        lock = plane.store.keyring.file.with_suffix(".lock").open("a")
    except OSError as error:
        raise ImproperlyConfigured(
            f"cannot write to the keys folder {plane.store.keyring.file.parent}: {error.strerror}"
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ImproperlyConfigured(
                f"another rotation is under way and holds {lock.name}; wait for it, or end it, which loses nothing"
            ) from None
        yield

"""Elects the one active dispatcher, by a lock that its holder loses when it dies, however it dies."""

from pathlib import Path
from typing import Protocol

from resources.concurrency.file_lock import FileLock
from resources.storage.store import Store


class LeaderLock(Protocol):
    def acquire(self) -> None:
        """Wait until this process has it. Raises Unavailable."""

    def is_held(self) -> bool: ...

    def release(self) -> None: ...


def leader_lock(store: Store, data_dir: Path) -> LeaderLock:
    if store.backend.is_local:
        return FileLock(data_dir / "controllers.lock")
    from resources.storage.backends.postgresql import SessionLock

    return SessionLock(store.alias, "dispatcher")

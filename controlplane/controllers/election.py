"""Elects the one active dispatcher, by a lock that its holder loses when it dies, however it dies."""

from pathlib import Path
from typing import Protocol

from django.conf import settings

from resources.machinery.file_lock import FileLock
from resources.storage import database


class Seat(Protocol):
    def take(self) -> None:
        """Wait until this process has it. Raises Unavailable."""

    def is_held(self) -> bool: ...

    def release(self) -> None: ...


def seat() -> Seat:
    if database.backend().is_local:
        return _FileSeat(Path(settings.DATA_DIR) / "controllers.lock")
    from resources.storage.backends.postgresql import SessionLock

    class AdvisorySeat(SessionLock):
        take = SessionLock.acquire

    return AdvisorySeat("dispatcher")


class _FileSeat(FileLock):
    def take(self) -> None:
        self.release()
        self.acquire(None)

    def is_held(self) -> bool:
        return True

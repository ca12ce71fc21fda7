"""A file that holds some disk space back, and gives it up when the disk is full, so that deletes still work.

While the file is missing, every process knows that the disk is full.
"""

import logging
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 16 << 20
_FULL_BELOW_BYTES = 256 << 10

logger = logging.getLogger(__name__)


class Reserve:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, os.fspath(folder / "reserve")

    def is_in_place(self) -> bool:
        """It is put back as soon as the disk has room for it twice."""
        return os.access(self._path, os.F_OK) or self._put_back()

    def leaves_room_for(self, size: int) -> bool:
        return shutil.disk_usage(self._folder).free > size + _FULL_BELOW_BYTES

    def release_if_full(self) -> None:
        if shutil.disk_usage(self._folder).free < _FULL_BELOW_BYTES:
            self.release()

    def release(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)
            logger.error("The disk of %s is full. Only deletes are stored until it has room again.", self._folder)

    def _put_back(self) -> bool:
        total, _, free = shutil.disk_usage(self._folder)
        size = min(_MOST_BYTES, total // 20)
        if free < 2 * size + _FULL_BELOW_BYTES:
            return False
        # Only taking the space shows whether a quota allows it.
        with suppress(OSError), tempfile.NamedTemporaryFile(dir=self._folder, prefix=".reserve.", buffering=0) as draft:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(draft.fileno(), 0, 2 * size)
            elif draft.write(bytes(2 * size)) < 2 * size:  # macOS
                return False
            draft.truncate(size)
            os.replace(draft.name, self._path)
        return os.access(self._path, os.F_OK)

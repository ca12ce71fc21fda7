"""Numbers that any process of a server can add up. Each keeps its own in memory, and saves them soon after a change.

A process takes the first file that no live one holds, so a replacement carries on its predecessor's counts and the
files do not multiply. Totals come from the files alone, so that they never go back, however a process ends.
"""

import fcntl
import itertools
import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import orjson

Series = tuple[str, ...]  # a metric's name, and the values of its labels
Counts = dict[Series, list[float]]

SAVE_SECONDS = 0.25


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.counts: Counts = {}
        self.levels: dict[str, float] = {}  # these describe the present, and so end with their process
        self._unsaved = False
        self._saving = threading.Lock()
        self._claim: IO[str] | None = None
        self._inherited: Counts = {}

    def reset(self) -> None:
        """As a server starts."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def changed(self) -> None:
        if not self._unsaved:
            self._unsaved = True
            threading.Thread(target=self._save_soon, name="metrics", daemon=True).start()

    def totals(self) -> tuple[Counts, dict[str, float]]:
        """The counts of every process that has served, and the levels of those that still do."""
        self._save()
        counts: Counts = {}
        levels: dict[str, float] = {}
        for path in self._folder.glob("*.json"):
            saved_counts, saved_levels = _read(path)
            _add(counts, saved_counts)
            with path.with_suffix(".lock").open("a") as lock:
                if not _try_lock(lock, fcntl.LOCK_SH):
                    levels |= {name: levels.get(name, 0) + value for name, value in saved_levels.items()}
        return counts, levels

    def _save_soon(self) -> None:
        time.sleep(SAVE_SECONDS)
        self._unsaved = False
        self._save()

    def _save(self) -> None:
        with self._saving, suppress(OSError):  # On a full disk the numbers wait for the next save.
            path = self._own_file()
            counts = dict(self._inherited)
            _add(counts, self.counts.copy())
            draft = path.with_suffix(".draft")
            draft.write_bytes(orjson.dumps([list(counts.items()), self.levels]))
            os.replace(draft, path)

    def _own_file(self) -> Path:
        numbers = itertools.count()
        while self._claim is None:
            self._folder.mkdir(exist_ok=True)
            lock = (self._folder / f"{next(numbers)}.lock").open("a")
            if not _try_lock(lock, fcntl.LOCK_EX):
                lock.close()
                continue
            with suppress(FileNotFoundError):
                self._inherited = _read(Path(lock.name).with_suffix(".json"))[0]
            self._claim = lock
        return Path(self._claim.name).with_suffix(".json")


def _try_lock(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read(path: Path) -> tuple[Counts, dict[str, float]]:
    counts, levels = orjson.loads(path.read_bytes())
    return {tuple(series): values for series, values in counts}, levels


def _add(total: Counts, more: Counts) -> None:
    for series, values in more.items():
        earlier = total.get(series)
        total[series] = [a + b for a, b in zip(earlier, values, strict=True)] if earlier else list(values)

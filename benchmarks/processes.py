"""What processes use, as Linux reports it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from controlplane.management.commands.serve import default_workers
from tests.support import services
from tests.support.server import Server, live_processes

AS_BY_DEFAULT = ("--workers", str(default_workers()))


class Postgres(services.Postgres):
    """With PostgreSQL's own durability, which the tests turn off."""

    def command(self) -> list[str]:
        return [*super().command(), "--fsync=on", "--full_page_writes=on"]


def pids_of(server: Server) -> list[int]:
    return [server.process.pid, *server.workers()]


def with_descendants(pids: Iterable[int]) -> list[int]:
    found, parents = list(pids), live_processes()
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found


def memory_mb(pids: Iterable[int]) -> float:
    """The proportional set size, so that pages which forked workers share count once."""
    lines: list[str] = []
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):  # PostgreSQL's processes come and go.
            lines += Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def threads(pids: Iterable[int]) -> int:
    return sum(len(os.listdir(f"/proc/{pid}/task")) for pid in pids)


def cpu_seconds(pids: Iterable[int]) -> float:
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")

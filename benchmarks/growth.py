"""Compares a server of 100,000 objects and 500 definitions with one of 10,000 and 5, and then leaves them idle."""

import argparse
import resource
import socket
import statistics
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from operator import methodcaller
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import report
from benchmarks.lifecycle import settle
from benchmarks.processes import AS_BY_DEFAULT, Postgres, cpu_seconds, memory_mb, pids_of, threads
from benchmarks.workloads import CRDS, Bench, definition, milliseconds, widget, widgets
from tests.support.copies import add_copies
from tests.support.server import Server
from tests.support.waiting import eventually

SIZES = ((10_000, 5), (100_000, 500))
PARTS = ("forms", "reads", "writes", "idle", "watches")
# Creates come last, since they change the sizes.
READS = ("get_per_s", "list_by_label_per_s", "first_page_ms", "later_page_ms", "list_all_ms", "claim_release_ms")
WRITES = ("patch_per_s", "create_per_s")
_AS = "application/json;g=meta.k8s.io;v=v1;as="
# The Accept header and the query of each form of a list.
FORMS = {
    "listing": ("application/json", ""),
    "pretty": ("application/json", "pretty=true"),
    "one_page": ("application/json", "limit=1000000"),
    "yaml": ("application/yaml", ""),
    "table": (f"{_AS}Table", ""),
    "table_with_objects": (f"{_AS}Table", "includeObject=Object"),
    "metadata": (f"{_AS}PartialObjectMetadataList", ""),
}


class Sized(Bench):
    def __init__(self, server: Server, env: dict[str, str], objects: int, definitions: int, seconds: int) -> None:
        self._server, self._env = server, env
        super().__init__(server.kubeconfig, objects, seconds)
        self.pids = pids_of(server)
        self.load(CRDS, [definition(f"Kind{n}") for n in range(1, definitions)])
        for n in range(1, definitions):
            eventually(lambda n=n: self.api.get(widgets("default", f"kind{n}s")).code == 200)
        settle(self.api)

    def fill(self, namespace: str) -> None:
        self.api.must("POST", self.home, widget(name="w", labels={"shard": "s0"}))
        add_copies(self._server, self._env, "widgets.bench.example.com", f"{namespace}/w", self.objects, self.shards)
        self.api.must("DELETE", f"{self.home}/w")

    def first_page_ms(self) -> float:
        return self._page_ms("")

    def later_page_ms(self) -> float:
        return self._page_ms(self.api.must("GET", f"{self.home}?limit={self.objects // 2}")["metadata"]["continue"])

    def _page_ms(self, token: str) -> float:
        path = f"{self.home}?limit=500&continue={token}"
        return statistics.median(milliseconds(lambda: self.api.get(path)) for _ in range(50))

    def listing_mb(self, accept: str, query: str) -> float:
        """The most that the memory rises during a full list."""
        before = peak = memory_mb(self.pids)
        with self.api.stream(f"{self.home}?{query}", {"Accept": accept}) as reply:
            while reply.read(4 << 20):
                peak = max(peak, memory_mb(self.pids))
        return peak - before

    def idle_cpu_percent(self, seconds: int) -> float:
        before = cpu_seconds(self.pids)
        time.sleep(seconds)
        return (cpu_seconds(self.pids) - before) / seconds * 100

    def open_watch(self, path: str) -> socket.socket:
        address = urlsplit(self.api.url)
        plain = socket.create_connection((address.hostname, address.port))
        stream = self.api.tls.wrap_socket(plain, server_hostname=address.hostname)
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.api.headers({"Host": "localhost"}).items())
        stream.sendall(f"GET {path} HTTP/1.1\r\n{headers}\r\n".encode())
        assert stream.recv(4096).startswith(b"HTTP/1.1 200")
        return stream


def compare_idle(benches: Sequence[Sized], seconds: int) -> None:
    with ThreadPoolExecutor() as together:
        report.row("idle_cpu_percent", *together.map(methodcaller("idle_cpu_percent", seconds), benches))


def compare_sizes(benches: list[Sized], arguments: argparse.Namespace) -> None:
    report.heading(*(f"{objects:,} and {definitions}" for objects, definitions in SIZES), "Cost")
    if "forms" in arguments.only:
        for name, form in FORMS.items():
            report.row(f"{name}_mb", *report.medians(methodcaller("listing_mb", *form), benches, rounds=1))
    for part, names in (("reads", READS), ("writes", WRITES)):
        for name in names if part in arguments.only else ():
            small, large = report.medians(methodcaller(name), benches, arguments.rounds)
            report.row(name, small, large, 1 / report.speed_up(name, small, large))
    if "idle" in arguments.only:
        compare_idle(benches, arguments.idle_seconds)


def compare_watched(plain: Sized, watched: Sized, arguments: argparse.Namespace, stack: ExitStack) -> None:
    """Each watch has a connection and a selector of its own, and is on another kind than the writes."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    before = threads(watched.pids), memory_mb(watched.pids)
    for n in range(arguments.watches):
        path = f"/api/v1/namespaces/default/configmaps?watch=true&allowWatchBookmarks=true&labelSelector=n%3D{n}"
        stack.enter_context(watched.open_watch(path))
    report.heading("No watches", f"{arguments.watches:,} watches")
    report.row("threads", before[0], threads(watched.pids))
    report.row("memory_mb", before[1], memory_mb(watched.pids))
    for name in (*WRITES, "create_alone_ms"):
        report.row(name, *report.medians(methodcaller(name), (plain, watched), arguments.rounds))
    compare_idle((plain, watched), arguments.idle_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite")
    parser.add_argument("--seconds", type=int, default=3, help="of each round that counts requests")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--idle-seconds", type=int, default=60, help="less than 60 may miss the watches' bookmarks")
    parser.add_argument("--watches", type=int, default=10_000)
    arguments = parser.parse_args()
    with ExitStack() as outer:
        postgres = outer.enter_context(Postgres()) if arguments.postgresql else None

        def start(size: tuple[int, int], stack: ExitStack) -> Sized:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            env = {"DATABASE_URL": postgres.new_database()} if postgres else {}
            return Sized(stack.enter_context(Server(folder, *AS_BY_DEFAULT, env=env)), env, *size, arguments.seconds)

        if set(arguments.only) != {"watches"}:
            with ExitStack() as stack:
                compare_sizes([start(size, stack) for size in SIZES], arguments)
            print()
        if "watches" in arguments.only:
            compare_watched(start(SIZES[0], outer), start(SIZES[0], outer), arguments, outer)
    report.finish()


if __name__ == "__main__":
    main()

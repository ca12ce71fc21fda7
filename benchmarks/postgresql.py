"""Measures what a second replica adds on PostgreSQL, and then the most writes that the counter row lets through."""

import argparse
import os
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import django
import orjson

from benchmarks import report
from benchmarks.processes import AS_BY_DEFAULT, Postgres
from benchmarks.workloads import Bench, widget
from tests.support.server import Server

RATES = ("get_per_s", "patch_per_s", "create_per_s")
OBJECTS = 1000
GROUP_SIZES = (1, 4, 16, 64)


def replicas(count: int, url: str, seconds: int, stack: ExitStack) -> list[Bench]:
    """Each has objects of its own in the one database."""
    keys, *folders = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(count + 1))
    env = {"DATABASE_URL": url, "CONTROLPLANE_KEYS_DIR": str(keys / "keys")}
    servers = [stack.enter_context(Server(folder, *AS_BY_DEFAULT, env=env)) for folder in folders]
    return [Bench(server.kubeconfig, OBJECTS, seconds) for server in servers]


def measure(name: str, benches: list[Bench]) -> float:
    """The rate of all the replicas at once."""
    with ThreadPoolExecutor() as together:
        return sum(together.map(lambda bench: getattr(bench, name)(), benches))


def ceiling(group_size: int, seconds: int) -> float:
    """Creates a second, when a group is always waiting for the counter row and nothing else needs the processor."""
    from controlplane import project
    from resources.storage.batches import Author, Write
    from resources.storage.query import label
    from resources.storage.rows import ChangeType, Row
    from resources.storage.transaction import Transaction, commit

    def staged() -> Transaction:
        uid, transaction = str(uuid.uuid4()), Transaction(project.plane().store)
        row = Row("widgets", f"default/{uid}", 0, 0.0, "", "v1", orjson.dumps(widget(name=uid)))
        terms = frozenset({label("app", "bench")})
        facts = {"namespace": "default", "uid": uid, "terminating": False, "cached": False, "old_terms": frozenset()}
        transaction.stage(Write(type=ChangeType.ADDED, row=row, terms=terms, author=Author("", uid, uid), **facts))
        return transaction

    writes, locked = 0, 0.0
    while locked < seconds:
        group = [staged() for _ in range(group_size)]
        began = time.perf_counter()
        assert not any(commit(group))
        writes, locked = writes + group_size, locked + time.perf_counter() - began
    return writes / locked


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.postgresql", description=__doc__)
    parser.add_argument("--seconds", type=int, default=3, help="of each round that counts requests")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        urls = [postgres.new_database() for _ in range(2)]
        with ExitStack() as stack:
            clusters = [replicas(count, url, arguments.seconds, stack) for count, url in enumerate(urls, 1)]
            report.heading("One replica", "Two")
            for name in RATES:
                report.row(name, *report.medians(partial(measure, name), clusters, arguments.rounds))
        os.environ.update(
            DJANGO_SETTINGS_MODULE="controlplane.settings", DATABASE_URL=urls[0], CONTROLPLANE_DATA_DIR=folder
        )
        django.setup()
        print()
        report.heading(*(f"{size} in a commit" for size in GROUP_SIZES))
        report.row("most_writes_per_s", *(ceiling(size, arguments.seconds) for size in GROUP_SIZES))
    report.finish()


if __name__ == "__main__":
    main()

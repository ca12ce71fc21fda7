"""Runs the same workloads on kube-apiserver and on `controlplane serve`, and prints a Markdown table.

Each figure is the median of its rounds, taken alternately. The rows on small objects and those on real ones each get
servers of their own. It needs Linux, wrk, openssl and micromamba, and for its second column PostgreSQL and Redis.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from operator import methodcaller
from pathlib import Path

from benchmarks import reference, report, subjects
from benchmarks.definitions import Definitions
from benchmarks.real_workloads import RealBench
from benchmarks.subjects import Start, Subject
from benchmarks.workloads import Bench, Driver

IDLE_SECONDS = 5
OBJECTS_PER_POD = 5
SMALL_ROWS, REAL_ROWS = Bench.rows(), RealBench.rows()
SETS = {"small": SMALL_ROWS, "real": REAL_ROWS}


def compare(name: str, figures: Iterable[float]) -> None:
    theirs, *ours = figures
    report.row(name, theirs, *(cell for each in ours for cell in (each, report.speed_up(name, theirs, each))))


@contextmanager
def started(starts: Iterable[Start]) -> Iterator[list[Subject]]:
    with ExitStack() as stack:
        yield [start(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack) for start in starts]


def run_rows(names: list[str], running: list[Subject], prepare: Callable[[Path], Driver], rounds: int) -> None:
    with ThreadPoolExecutor() as together:
        benches = list(together.map(prepare, (each.kubeconfig for each in running)))
    for name in names:
        compare(name, report.medians(methodcaller(name), benches, rounds))


def run(arguments: argparse.Namespace, definitions: Definitions) -> None:
    objects, seconds, rounds = arguments.objects, arguments.seconds, arguments.rounds
    ours: dict[str, Start] = {"SQLite": subjects.on_sqlite}
    if arguments.postgresql:
        ours["PostgreSQL"] = subjects.on_postgresql
    if arguments.project:
        ours["In a project"] = subjects.in_project
    starts = [subjects.reference, *ours.values()]
    chosen = [row for name in arguments.only for row in SETS.get(name, [name])]
    report.heading("kube-apiserver", *(title for name in ours for title in (name, "Speed-up")))

    if names := [name for name in chosen if name in SMALL_ROWS]:
        with report.going_on("the rows on small objects"), started(starts) as running:
            compare("start_ms", (each.start_ms for each in running))
            time.sleep(IDLE_SECONDS)
            compare("memory_idle_mb", map(Subject.memory_mb, running))
            run_rows(names, running, lambda path: Bench(path, objects, seconds), rounds)
            compare("memory_after_mb", map(Subject.memory_mb, running))
    if names := [name for name in chosen if name in REAL_ROWS]:
        with report.going_on("the rows on real objects"), started(starts) as running:
            pods = objects // OBJECTS_PER_POD
            run_rows(names, running, lambda path: RealBench(path, pods, seconds, definitions), rounds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--objects", type=int, default=10_000, help="a multiple of 100; there are a fifth as many pods")
    parser.add_argument("--seconds", type=int, default=3, help="of each round that counts requests")
    parser.add_argument("--rounds", type=int, default=3)
    choices = [*SETS, *SMALL_ROWS, *REAL_ROWS]
    parser.add_argument("--only", nargs="+", choices=choices, default=SETS, metavar="ROW", help="or `small` or `real`")
    parser.add_argument("--no-postgresql", dest="postgresql", action="store_false", help="leave out that column")
    parser.add_argument("--project", action="store_true", help="add a column for a Django project under uvicorn")
    parser.add_argument(
        "--crds",
        type=Path,
        metavar="DIR",
        help="take definitions from DIR/gateway-api/crds and DIR/prometheus-operator/crds, in place of stand-ins",
    )
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("error: the benchmark needs wrk")
    try:
        definitions = Definitions.read(arguments.crds) if arguments.crds else Definitions.stand_ins()
    except OSError as error:
        sys.exit(f"error: --crds: {error}")
    reference.install()
    run(arguments, definitions)
    report.finish()


main()

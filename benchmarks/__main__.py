"""Runs the same workloads on kube-apiserver and on the default `controlplane serve`, and prints a Markdown table.

Each figure is the median of its rounds, taken alternately. It needs Linux, wrk, openssl and micromamba.
"""

import argparse
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from operator import methodcaller
from pathlib import Path

from benchmarks import reference, report
from benchmarks.processes import AS_BY_DEFAULT, memory_mb, pids_of
from benchmarks.workloads import WORKLOADS, Bench
from tests.support.server import Server

IDLE_SECONDS = 5


def compare(name: str, theirs: float, ours: float) -> None:
    report.row(name, theirs, ours, report.speed_up(name, theirs, ours))


def run(arguments: argparse.Namespace, stack: ExitStack) -> None:
    folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
    peer = reference.Reference(folders[0])
    began = time.perf_counter()
    product = stack.enter_context(Server(folders[1], *AS_BY_DEFAULT))
    ready = time.perf_counter()
    stack.enter_context(peer.started())
    report.heading("kube-apiserver", "controlplane", "Speed-up")
    compare("start_ms", (time.perf_counter() - ready) * 1000, (ready - began) * 1000)
    peer.add_controllers()

    def compare_memory(name: str) -> None:
        compare(name, memory_mb(peer.pids), memory_mb(pids_of(product)))

    time.sleep(IDLE_SECONDS)
    compare_memory("memory_idle_mb")
    benches = [Bench(server.kubeconfig, arguments.objects, arguments.seconds) for server in (peer, product)]
    for name in arguments.only:
        compare(name, *report.medians(methodcaller(name), benches, arguments.rounds))
    compare_memory("memory_after_mb")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--objects", type=int, default=10_000, help="a multiple of 100")
    parser.add_argument("--seconds", type=int, default=4, help="of each round that counts requests")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS, metavar="ROW")
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("error: the benchmark needs wrk")
    reference.install()
    with ExitStack() as stack:
        run(arguments, stack)


main()

"""Runs the same workloads on kube-apiserver and on the default `controlplane serve`, and prints a Markdown table.

Each figure is the median of its rounds, taken alternately. It needs Linux, wrk, openssl and micromamba.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from benchmarks import reference
from benchmarks.workloads import WORKLOADS, Bench
from controlplane.management.commands.serve import default_workers
from tests.support.server import Server

IDLE_SECONDS = 5


def memory_mb(pids: Iterable[int]) -> float:
    """The proportional set size, so that pages which forked workers share count once."""
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def report(name: str, theirs: float, ours: float) -> None:
    speed_up = ours / theirs if name.endswith("_per_s") else theirs / ours
    print(f"| `{name}` | {theirs:,.1f} | {ours:,.1f} | {speed_up:.2f} |", flush=True)


def run(arguments: argparse.Namespace, stack: ExitStack) -> None:
    folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
    peer = reference.Reference(folders[0])
    began = time.perf_counter()
    product = stack.enter_context(Server(folders[1], "--workers", str(default_workers())))
    ready = time.perf_counter()
    stack.enter_context(peer.started())
    print("| Row | kube-apiserver | controlplane | Speed-up |\n|---|--:|--:|--:|")
    report("start_ms", (time.perf_counter() - ready) * 1000, (ready - began) * 1000)
    peer.add_controllers()

    def report_memory(name: str) -> None:
        report(name, memory_mb(peer.pids), memory_mb([product.process.pid, *product.workers()]))

    time.sleep(IDLE_SECONDS)
    report_memory("memory_idle_mb")
    benches = [Bench(server.kubeconfig, arguments.objects, arguments.seconds) for server in (peer, product)]
    for name in arguments.only:
        rounds = [[getattr(bench, name)() for bench in benches] for _ in range(arguments.rounds)]
        report(name, *map(statistics.median, zip(*rounds, strict=True)))
    report_memory("memory_after_mb")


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

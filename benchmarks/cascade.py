"""Deletes few objects and many at one stroke, and prints the server's processor time and peak memory for each."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks import report
from benchmarks.lifecycle import settle
from benchmarks.processes import AS_BY_DEFAULT, Postgres, cpu_seconds, memory_mb, pids_of
from tests.support.api import Api
from tests.support.copies import add_copies
from tests.support.server import Server

NAMESPACE = "/api/v1/namespaces/doomed"
MAPS = f"{NAMESPACE}/configmaps"
DELETES = {
    "background": f"{MAPS}/owner?propagationPolicy=Background",
    "foreground": f"{MAPS}/owner?propagationPolicy=Foreground",
    "orphan": f"{MAPS}/owner?propagationPolicy=Orphan",
    "namespace": NAMESPACE,
    "collection": f"{MAPS}?labelSelector=dependent",
}
SAMPLE_SECONDS = 0.1


def add_family(server: Server, env: dict[str, str], dependents: int) -> None:
    """The server is stopped meanwhile, so that its memory owes nothing to the loading."""
    server.api.must("POST", "/api/v1/namespaces", {"metadata": {"name": "doomed"}})
    uid = server.api.must("POST", MAPS, {"metadata": {"name": "owner"}})["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid, "blockOwnerDeletion": True}
    server.api.must("POST", MAPS, {"metadata": {"name": "d", "labels": {"dependent": ""}, "ownerReferences": [owner]}})
    server.stop()
    add_copies(server, env, "configmaps", "doomed/d", dependents - 1)
    server.start()
    settle(server.api)


def delete(server: Server, name: str) -> None:
    with Api(server.kubeconfig, timeout=600) as api:
        reply = api.delete(DELETES[name])
        assert reply.code == 200, reply.body
        settle(api)
        left = api.must("GET", f"{MAPS}?labelSelector=dependent&limit=1")["items"]
        assert ["ownerReferences" in each["metadata"] for each in left] == [False] * (name == "orphan")


def measure(name: str, dependents: int, env: dict[str, str]) -> tuple[float, float]:
    """Seconds of processor time, and the peak in MB, from the request until the controllers have settled."""
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), *AS_BY_DEFAULT, env=env) as server:
        add_family(server, env, dependents)
        pids = pids_of(server)
        before, peak = cpu_seconds(pids), 0.0
        with ThreadPoolExecutor() as beside:
            deleting = beside.submit(delete, server, name)
            while not deleting.done():
                peak = max(peak, memory_mb(pids))
                time.sleep(SAMPLE_SECONDS)
            deleting.result()
        return cpu_seconds(pids) - before, peak


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cascade", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=DELETES, default=list(DELETES))
    parser.add_argument("--sizes", nargs=2, type=int, default=(10_000, 100_000), metavar=("FEW", "MANY"))
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite; its own use is not counted")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if arguments.postgresql else None
        report.heading(*(f"{size:,} objects" for size in arguments.sizes), "Cost")
        for name in arguments.only:
            with report.going_on(name):
                few, many = (
                    measure(name, size, {"DATABASE_URL": postgres.new_database()} if postgres else {})
                    for size in arguments.sizes
                )
                for unit, small, large in zip(("cpu_s", "peak_mb"), few, many, strict=True):
                    report.row(f"{name}_{unit}", small, large, large / small)
    report.finish()


if __name__ == "__main__":
    main()

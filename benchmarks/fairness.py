"""Times a quiet user's get and Lease renewal while one tenant, who may edit one namespace, loads the server."""

import argparse
import asyncio
import json
import math
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks import report
from benchmarks.processes import AS_BY_DEFAULT, Postgres, memory_mb, pids_of
from benchmarks.workloads import PATIENCE_SECONDS, milliseconds, until
from tests.support.api import Api
from tests.support.server import Server
from tests.support.tenants import editor_token

SMALL, LARGE = 4000, 100
MAPS = "/api/v1/namespaces/busy/configmaps"
QUIET_MAP = "/api/v1/namespaces/quiet/configmaps/settings"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/quiet/leases"
SEARCH = {"apiVersion": "v1", "resource": "configmaps", "namespace": "busy", "count": True}
SEARCH["where"] = "object.metadata.name.matches('^x') || object.data.all(key, key.size() > 100)"
DATABASES = ("sqlite", "postgresql")
MOST_MILLISECONDS, MOST_MB = 250, 500
WARM_UP_SECONDS, PAUSE_SECONDS = 2, 0.01


class Load(NamedTuple):
    connections: int
    method: str
    path: str  # `{connection}` stands for its number
    header: str = "Accept: application/json"
    body: str = ""  # `COUNT` stands for a number that changes
    hangs_up_after: float | None = None
    needs_large: bool = False


LOADS = {
    "tables": Load(64, "GET", MAPS, "Accept: application/json;as=Table;g=meta.k8s.io;v=v1"),
    "pages": Load(800, "GET", f"{MAPS}?limit=500"),
    "hang_ups": Load(
        32, "POST", "/apis/controlplane.internal/v1/searches", "Content-Type: application/json", json.dumps(SEARCH), 0.3
    ),
    "one_lease": Load(
        800,
        "PATCH",
        LEASES.replace("quiet", "busy") + "/leader",
        "Content-Type: application/merge-patch+json",
        '{"spec": {"leaseTransitions": COUNT}}',
    ),
    "large_lists": Load(10, "GET", f"{MAPS}?labelSelector=large", needs_large=True),
    "large_patches": Load(
        8,
        "PATCH",
        MAPS + "/large-{connection}",
        "Content-Type: application/merge-patch+json",
        '{"data": {"count": "COUNT"}}',
        needs_large=True,
    ),
}


def fill(server: Server, name: str, number: int, size: int) -> None:
    def post(first: int) -> None:
        with Api(server.kubeconfig, PATIENCE_SECONDS) as api:
            for each in range(first, number, 8):
                metadata = {"name": f"{name}-{each}", "labels": {name: ""}}
                api.must("POST", MAPS, {"metadata": metadata, "data": {"text": "x" * size}})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(post, range(8)))


async def read_reply(reader: asyncio.StreamReader) -> int:
    """Returns the status, and drops the body."""
    status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().strip().split("\r\n")
    headers = dict(line.split(": ", 1) for line in lines)
    if "content-length" in headers:
        await reader.readexactly(int(headers["content-length"]))
    else:
        while len(await reader.readexactly(int(await reader.readline(), 16) + 2)) > 2:
            pass
    return int(status.split()[1])


def run_load(kubeconfig: Path, token: str, load: Load, served: Synchronized) -> None:
    """Without end. Like a buggy operator, it ignores `Retry-After`."""
    api, numbers = Api(kubeconfig), count()
    address = urlsplit(api.url)

    async def use_connection(connection: int) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port, ssl=api.tls)
        try:
            while True:
                body = load.body.replace("COUNT", str(next(numbers)))
                writer.write(
                    f"{load.method} {load.path.format(connection=connection)} HTTP/1.1\r\nHost: {address.netloc}\r\n"
                    f"Authorization: Bearer {token}\r\n{load.header}\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                status = await asyncio.wait_for(read_reply(reader), load.hangs_up_after)
                assert status in (200, 201, 429), f"the load got a {status}"
                served.value += status != 429
        finally:
            writer.transport.abort()

    async def keep_connecting(connection: int) -> None:
        while True:
            with suppress(TimeoutError):
                await use_connection(connection)

    async def use_all() -> None:
        await asyncio.gather(*map(keep_connecting, range(load.connections)))

    asyncio.run(use_all())


@contextmanager
def under(load: Load, server: Server, token: str) -> Iterator[Synchronized]:
    """The load has a process of its own, so that it does not delay the measuring. Yields its count of replies."""
    served = multiprocessing.Value("i", 0)
    process = multiprocessing.Process(target=run_load, args=(server.kubeconfig, token, load, served))
    process.start()
    try:
        until(lambda: served.value or load.hangs_up_after)  # Many connections take a while to open.
        time.sleep(WARM_UP_SECONDS)
        yield served
        assert process.is_alive(), "the load has failed"
    finally:
        process.kill()
        process.join()


def p99(times: list[float]) -> float:
    return sorted(times)[math.ceil(len(times) * 0.99) - 1]


def measure(load: Load, server: Server, busy_token: str, quiet_token: str, seconds: float) -> tuple[float, ...]:
    gets, renewals, pids = [], [], pids_of(server)
    with under(load, server, busy_token) as served, Api(server.kubeconfig, PATIENCE_SECONDS) as api:
        api.token = quiet_token
        lease, peak = api.must("GET", f"{LEASES}/leader"), 0.0
        began, before = time.monotonic(), served.value
        while time.monotonic() < began + seconds:
            gets.append(milliseconds(partial(api.must, "GET", QUIET_MAP)))
            renewal = {"spec": {"leaseTransitions": lease["spec"]["leaseTransitions"] + len(gets)}}
            renewals.append(milliseconds(partial(api.must, "PATCH", f"{LEASES}/leader", renewal)))
            peak = max(peak, memory_mb(pids))
            time.sleep(PAUSE_SECONDS)
        rate = (served.value - before) / (time.monotonic() - began)
        return p99(gets), p99(renewals), peak, cascade(api), rate


def cascade(api: Api) -> float:
    """The milliseconds from the deletion of an owner until its ten dependents are gone."""
    maps = QUIET_MAP.rpartition("/")[0]
    uid = api.must("POST", maps, {"metadata": {"name": "owner"}})["metadata"]["uid"]
    owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}]
    for number in range(10):
        api.must("POST", maps, {"metadata": {"name": f"dependent-{number}", "ownerReferences": owners}})

    def delete() -> None:
        api.must("DELETE", f"{maps}/owner")
        until(lambda: len(api.must("GET", maps)["items"]) == 1)

    return milliseconds(delete)


def run(database: str, loads: list[str], seconds: float, stack: ExitStack) -> Iterator[str]:
    """Yields the rows that miss an aim."""
    env = {"DATABASE_URL": stack.enter_context(Postgres()).new_database()} if database == "postgresql" else {}
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    server = stack.enter_context(Server(folder, *AS_BY_DEFAULT, env=env))
    api, tokens = server.api, []
    for namespace in ("busy", "quiet"):
        api.must("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        tokens.append(editor_token(api, namespace))
    api.must("POST", QUIET_MAP.rpartition("/")[0], {"metadata": {"name": "settings"}})
    for leases in (LEASES, LEASES.replace("quiet", "busy")):
        api.must("POST", leases, {"metadata": {"name": "leader"}, "spec": {"leaseTransitions": 0}})
    for name, number, size, is_large in (("small", SMALL, 100, False), ("large", LARGE, 1_000_000, True)):
        if chosen := [each for each in loads if LOADS[each].needs_large == is_large]:
            fill(server, name, number, size)
        for each in chosen:
            report.row(name := f"{database} {each}", *(figures := measure(LOADS[each], server, *tokens, seconds)))
            if max(figures[:2]) > MOST_MILLISECONDS or figures[2] > MOST_MB:
                yield name


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fairness", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=LOADS, default=list(LOADS), metavar="LOAD", help=", ".join(LOADS))
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--seconds", type=float, default=8, help="of measuring under each load")
    arguments = parser.parse_args()
    report.heading("Get, p99 ms", "Lease, p99 ms", "Peak MB", "Cascade, ms", "Tenant's replies a second")
    missed: list[str] = []
    for database in arguments.database:
        with ExitStack() as stack:
            missed += run(database, arguments.only, arguments.seconds, stack)
    if missed:
        raise SystemExit(f"over the aims: {', '.join(missed)}")


if __name__ == "__main__":
    main()

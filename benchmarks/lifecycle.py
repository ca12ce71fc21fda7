"""Times `why` and `preview` for one owner of many dependents: python -m benchmarks.lifecycle [DEPENDENTS]"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.workloads import milliseconds
from tests.support.api import Api
from tests.support.server import Server

MAPS = "/api/v1/namespaces/default/configmaps"
LIFECYCLE = "/apis/controlplane.internal/v1"
OWNER = {"apiVersion": "v1", "resource": "configmaps", "namespace": "default", "name": "owner"}
WRITERS = 8


def add_dependents(server: Server, count: int) -> None:
    """Each blocks its owner and is held by a finalizer, so that a foreground delete leaves them all in place."""
    uid = server.api.must("POST", MAPS, {"metadata": {"name": "owner"}})["metadata"]["uid"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid, "blockOwnerDeletion": True}
    metadata = {"ownerReferences": [reference], "finalizers": ["example.com/hold"]}

    def write(first: int) -> None:
        with Api(server.kubeconfig) as api:
            for number in range(first, count, WRITERS):
                api.must("POST", MAPS, {"metadata": {"name": f"d{number}", **metadata}})

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, range(WRITERS)))


def median_ms(action: Callable[[], object]) -> float:
    return statistics.median(milliseconds(action) for _ in range(5))


def settle(api: Api) -> None:
    """It asks now and then, since a question that waits costs the server processor time."""
    while api.must("POST", "/settle?wait=0s")["state"] == "Working":
        time.sleep(0.5)


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), "--workers", "2") as server:
        api = server.api
        add_dependents(server, count)
        settle(api)
        print(f"preview_ms {median_ms(lambda: api.must('POST', f'{LIFECYCLE}/previews', {'target': OWNER})):8.0f}")
        api.must("DELETE", f"{MAPS}/owner", {"propagationPolicy": "Foreground"})
        settle(api)
        print(f"why_ms     {median_ms(lambda: api.must('POST', f'{LIFECYCLE}/explanations', OWNER)):8.0f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)

"""The workloads, for any API server. Objects are 1 KB custom resources under a validating schema."""

import asyncio
import json
import re
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tests.support.api import Api
from tests.support.waiting import eventually

Object = dict[str, Any]
PATIENCE_SECONDS = 120
SELECTED = 100  # objects with each label
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# Lists take the reference's fastest path, its cache: with this etcd, other lists bypass it.
CACHED = "resourceVersion=0"
SPEC_SCHEMA = {
    "type": "object",
    "required": ["size"],
    "properties": {
        "size": {"type": "integer", "minimum": 0},
        "tier": {"type": "string", "enum": ["gold", "silver"], "default": "silver"},
        "note": {"type": "string", "maxLength": 2000},
        "ports": {
            "type": "array",
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
            "items": {
                "type": "object",
                "required": ["name"],
                "properties": {"name": {"type": "string", "pattern": "^[a-z0-9]+$"}, "port": {"type": "integer"}},
            },
        },
    },
}

until = partial(eventually, seconds=PATIENCE_SECONDS, pause=0.01)


def definition(kind: str, spec_schema: Object = SPEC_SCHEMA) -> Object:
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.bench.example.com"},
        "spec": {
            "group": "bench.example.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {
                    "name": "v1",
                    "served": True,
                    "storage": True,
                    "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec_schema}}},
                }
            ],
        },
    }


def widget(**metadata: Any) -> Object:
    ports = [{"name": f"p{n}", "port": 8000 + n} for n in range(4)]
    return {
        "apiVersion": "bench.example.com/v1",
        "kind": "Widget",
        "metadata": metadata,
        "spec": {"size": 1, "note": "x" * 400, "ports": ports},
    }


def widgets(namespace: str, plural: str = "widgets") -> str:
    return f"/apis/bench.example.com/v1/namespaces/{namespace}/{plural}"


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def numbered(obj: Object) -> str:
    """Lua for the object's JSON, with the counter `n` in place of "@"."""
    before, after = json.dumps(obj).split("@")
    return f"'{before}' .. n .. '{after}'"


class Driver:
    """A client of one server. In a subclass, each method with a unit in its name measures a row."""

    def __init__(self, kubeconfig: Path, objects: int, seconds: int) -> None:
        self.kubeconfig, self.objects, self.seconds = kubeconfig, objects, seconds
        self.api = Api(kubeconfig, PATIENCE_SECONDS)

    @classmethod
    def rows(cls) -> list[str]:
        return [name for name in vars(cls) if name.endswith(("_per_s", "_ms"))]

    def namespace(self) -> str:
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "bench-"}}
        return self.api.must("POST", "/api/v1/namespaces", body)["metadata"]["name"]

    def load(self, path: str, objects: list[Object]) -> None:
        def post(share: list[Object]) -> None:
            with Api(self.kubeconfig, PATIENCE_SECONDS) as api:
                for item in share:
                    api.must("POST", path, item)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(post, [objects[n::8] for n in range(8)]))

    def count(self, path: str) -> int:
        return len(self.api.must("GET", path)["items"])

    def wrk(self, method: str, path: str, body: str = "nil", kind: str = "application/json") -> float:
        """Requests a second on 16 connections. `path` and `body` are Lua, with a counter `n`."""
        headers = ",".join(f'["{k}"]="{v}"' for k, v in self.api.headers({"Content-Type": kind}).items())
        with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
            script.write(
                f"n = 0\nrequest = function() n = n + 1\n"
                f'return wrk.format("{method}", {path}, {{{headers}}}, {body}) end'
            )
            script.flush()
            out = subprocess.run(
                ["wrk", "-t1", "-c16", f"-d{self.seconds}s", "--timeout=30s", "-s", script.name, self.api.url],
                check=True,
                capture_output=True,
                text=True,
            ).stdout
        if "Non-2xx" in out or "Socket errors" in out or " 0 requests in" in out:
            raise RuntimeError(f"requests failed:\n{out}")
        return float(re.findall(r"Requests/sec:\s+([\d.]+)", out)[0])


class Bench(Driver):
    def __init__(self, kubeconfig: Path, objects: int, seconds: int) -> None:
        super().__init__(kubeconfig, objects, seconds)
        self.shards = objects // SELECTED
        self.api.request("POST", CRDS, definition("Widget"))
        until(lambda: self.api.request("GET", widgets("default")).code == 200)
        self.home = widgets(namespace := self.namespace())
        self.fill(namespace)
        until(lambda: self.count(f"{self.home}?{CACHED}") == objects, pause=1)

    def fill(self, namespace: str) -> None:
        objects = [widget(name=f"w{n}", labels={"shard": f"s{n % self.shards}"}) for n in range(self.objects)]
        self.load(widgets(namespace), objects)

    def any_widget(self, query: str = "") -> str:
        return f'"{self.home}/w" .. (n * 7919 % {self.objects}) .. "{query}"'

    def get_per_s(self) -> float:
        return self.wrk("GET", self.any_widget())

    def list_all_ms(self) -> float:
        replies = []
        took = milliseconds(lambda: replies.append(self.api.request("GET", f"{self.home}?{CACHED}")))
        assert len(replies[0].body["items"]) == self.objects
        return took

    def list_by_label_per_s(self) -> float:
        assert self.count(f"{self.home}?{CACHED}&labelSelector=shard%3Ds0") == SELECTED
        return self.wrk("GET", f'"{self.home}?{CACHED}&labelSelector=shard%3Ds" .. (n % {self.shards})')

    def patch_per_s(self) -> float:
        fresh = time.time_ns() // 1000  # no two rounds write the same value
        body = f"""'{{"spec":{{"note":"{fresh}-' .. n .. '"}}}}'"""
        return self.wrk("PATCH", self.any_widget(), body, "application/merge-patch+json")

    def apply_per_s(self) -> float:
        return self.wrk(
            "PATCH",
            self.any_widget("?fieldManager=bench&force=true"),
            numbered(widget(annotations={"n": f"{time.time_ns()}-@"})),
            "application/apply-patch+yaml",
        )

    def create_per_s(self) -> float:
        return self.wrk("POST", f'"{widgets(self.namespace())}"', numbered(widget(name="c@")))

    def create_alone_ms(self) -> float:
        path = widgets(self.namespace())
        return statistics.median(
            milliseconds(lambda n=n: self.api.must("POST", path, widget(name=f"c{n}"))) for n in range(200)
        )

    def watch_fanout_ms(self, watchers: int = 200, writes: int = 100) -> float:
        """From the first of 100 writes until each of 200 watchers has seen the last."""
        path = widgets(self.namespace())
        since = self.api.must("GET", path)["metadata"]["resourceVersion"]
        headers = "".join(f"{k}: {v}\r\n" for k, v in self.api.headers({"Host": "localhost"}).items())

        address = urlsplit(self.api.url)

        async def open_watch() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
            reader, writer = await asyncio.open_connection(
                address.hostname, address.port, ssl=self.api.tls, limit=2**24
            )
            writer.write(f"GET {path}?watch=true&resourceVersion={since} HTTP/1.1\r\n{headers}\r\n".encode())
            assert b" 200" in (await reader.readuntil(b"\r\n\r\n"))[:16]
            return reader, writer

        def write() -> None:
            for name in [*(f"w{n}" for n in range(writes - 1)), "the-last"]:
                self.api.must("POST", path, widget(name=name))

        async def run() -> float:
            streams = [await open_watch() for _ in range(watchers)]
            began = time.perf_counter()
            _, *seen = await asyncio.gather(
                asyncio.to_thread(write), *(reader.readuntil(b"the-last") for reader, _ in streams)
            )
            took = (time.perf_counter() - began) * 1000
            assert all(text.count(b"ADDED") >= writes - 1 for text in seen)
            for _, writer in streams:
                writer.transport.abort()
            return took

        return asyncio.run(asyncio.wait_for(run(), PATIENCE_SECONDS))

    def cascade_1000_ms(self) -> float:
        """Delete one owner; wait until its 1,000 dependents are gone."""
        configmaps = f"/api/v1/namespaces/{self.namespace()}/configmaps"
        kind = {"apiVersion": "v1", "kind": "ConfigMap"}
        uid = self.api.must("POST", configmaps, {**kind, "metadata": {"name": "owner"}})["metadata"]["uid"]
        owners = [{**kind, "name": "owner", "uid": uid}]
        self.load(configmaps, [{**kind, "metadata": {"name": f"d{n}", "ownerReferences": owners}} for n in range(1000)])
        time.sleep(1)

        def delete() -> None:
            self.api.must("DELETE", f"{configmaps}/owner")
            until(lambda: self.count(f"{configmaps}?limit=1") == 0, pause=0.03)

        return milliseconds(delete)

    def namespace_delete_ms(self) -> float:
        """Delete a namespace of 1,000 objects; wait until it is gone."""
        name = self.namespace()
        self.load(widgets(name), [widget(name=f"w{n}") for n in range(1000)])

        def delete() -> None:
            self.api.must("DELETE", f"/api/v1/namespaces/{name}")
            until(lambda: self.api.request("GET", f"/api/v1/namespaces/{name}").code == 404, pause=0.03)

        took = milliseconds(delete)
        assert self.count(widgets(name)) == 0
        return took

    def claim_release_ms(self) -> float:
        """Delete an unused claim; wait until a controller has removed its finalizer."""
        claims = f"/api/v1/namespaces/{self.namespace()}/persistentvolumeclaims"
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}

        def release(name: str) -> float:
            claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}
            assert self.api.must("POST", claims, claim)["metadata"]["finalizers"]
            return milliseconds(
                lambda: (
                    self.api.must("DELETE", f"{claims}/{name}"),
                    until(lambda: self.api.request("GET", f"{claims}/{name}").code == 404, pause=0.002),
                )
            )

        return statistics.median(release(f"c{n}") for n in range(20))

    def crd_published_ms(self) -> float:
        """Create a definition; wait until it is served and in OpenAPI v3."""
        kind = f"K{uuid.uuid4().hex[:8]}"

        def publish() -> None:
            self.api.must("POST", CRDS, definition(kind))
            until(lambda: self.api.request("GET", widgets("default", f"{kind.lower()}s")).code == 200)
            until(lambda: kind.encode() in self.api.request("GET", "/openapi/v3/apis/bench.example.com/v1").raw)

        return milliseconds(publish)

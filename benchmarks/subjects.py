"""The installations that `make bench` compares. Each is started in an empty folder, and ends with the stack."""

import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import AS_BY_DEFAULT, Postgres, memory_mb, with_descendants
from benchmarks.reference import Reference
from tests.support.project import Project
from tests.support.server import Server
from tests.support.services import Redis
from tests.support.workers import worker


class Subject(NamedTuple):
    kubeconfig: Path
    start_ms: float
    pids: list[int]  # of the programs that were started

    def memory_mb(self) -> float:
        return memory_mb(with_descendants(self.pids))


Start = Callable[[Path, ExitStack], Subject]


def reference(folder: Path, stack: ExitStack) -> Subject:
    peer, began = Reference(folder), time.perf_counter()
    stack.enter_context(peer.started())
    start_ms = _ms_since(began)
    peer.add_controllers()
    return Subject(peer.kubeconfig, start_ms, peer.pids)


def on_sqlite(folder: Path, stack: ExitStack) -> Subject:
    began = time.perf_counter()
    server = stack.enter_context(Server(folder, *AS_BY_DEFAULT))
    return Subject(server.kubeconfig, _ms_since(began), [server.process.pid])


def on_postgresql(folder: Path, stack: ExitStack) -> Subject:
    """With Redis and one worker. The start is that of the server and then the worker, on an empty database."""
    postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
    env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    began = time.perf_counter()
    server = stack.enter_context(Server(folder, *AS_BY_DEFAULT, env=env))
    working = stack.enter_context(worker(server, env, stdout=subprocess.DEVNULL))
    processes = (server.process, working, postgres.process, redis.process)
    return Subject(server.kubeconfig, _ms_since(began), [each.pid for each in processes])


def in_project(folder: Path, stack: ExitStack) -> Subject:
    """A stock Django project on SQLite, under uvicorn with as many workers as `serve`. The start includes `migrate`."""
    project = Project(folder, prefix="", settings='DEBUG = False\nALLOWED_HOSTS = ["127.0.0.1", "localhost"]')
    began = time.perf_counter()
    served = stack.enter_context(project.migrate().under_uvicorn(*AS_BY_DEFAULT))
    return Subject(served.kubeconfig, _ms_since(began), [served.process.pid])


def _ms_since(began: float) -> float:
    return (time.perf_counter() - began) * 1000

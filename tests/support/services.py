"""A real PostgreSQL and a real Redis, each on a free loopback port and in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import psycopg
import redis

from tests.support.programs import require
from tests.support.server import live_processes
from tests.support.waiting import PATIENCE_SECONDS, eventually

# Below the range from which the kernel gives ports to connections and to `--port 0`, and apart for each of pytest's
# workers. Each process begins at another place, for the sake of suites that run side by side.
_OWN_PORTS = range(16_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 16, 32_768, 16)
_ports = islice(cycle(_OWN_PORTS), os.getpid() % len(_OWN_PORTS), None)


def free_port() -> int:
    """One that stays free while its server starts, or is stopped for a while."""
    for port in islice(_ports, len(_OWN_PORTS)):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free on loopback")


class Service:
    process: subprocess.Popen[bytes]
    user: str | None = None
    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="controlplane-test-"))  # pytest's own folders are private

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """On the same port and data as before."""
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=output, stderr=output
            )
        eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait(PATIENCE_SECONDS)

    def command(self) -> list[str]:
        raise NotImplementedError

    def answers(self) -> bool:
        raise NotImplementedError


class Postgres(Service):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    stop_signal = signal.SIGINT  # which does not wait for the clients

    def __init__(self) -> None:
        self._program = Path(require("postgres"))
        super().__init__()
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C"]
        initdb = self._program.with_name("initdb")
        subprocess.run([initdb, *options, "data"], cwd=self.folder, user=self.user, check=True, capture_output=True)

    def new_database(self) -> str:
        """The URL of an empty one."""
        name = f"d{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """The postmaster stops before its children are listed, or one that it forked in between would run on."""
        postmaster, children = self.process.pid, list[int]()
        os.kill(postmaster, signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, postmaster, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            children += (pid for pid, parent in live_processes().items() if parent == postmaster)
            for pid in children:  # One that has just exited still takes a signal, since nobody reaps it.
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in (*children, postmaster):
                os.kill(pid, signal.SIGCONT)

    @contextmanager
    def refusing_connections(self, url: str) -> Iterator[None]:
        """To one database, as when PostgreSQL is at its limit or a password has changed. Open ones go on."""
        allow = f"ALTER DATABASE {url.rpartition('/')[2]} ALLOW_CONNECTIONS"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"{allow} false")
            try:
                yield
            finally:
                connection.execute(f"{allow} true")

    def command(self) -> list[str]:
        settings = ("listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300")
        settings += ("fsync=off", "full_page_writes=off")  # They guard against a crash of the machine, and no other.
        return [str(self._program), "-D", "data", "-p", str(self.port), *(f"--{setting}" for setting in settings)]

    def answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True
        return False

    def _url(self, database: str) -> str:
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"


class Redis(Service):
    """It keeps nothing across a restart."""

    def __init__(self) -> None:
        self._program = require("redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self) -> list[str]:
        return [str(self._program), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self) -> bool:
        with suppress(redis.RedisError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False

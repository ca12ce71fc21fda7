"""A real Celery worker beside a server, as a child process."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import redis

from tests.support.server import MANAGE, ROOT, environment
from tests.support.waiting import eventually

WORKER = (*MANAGE, "worker")


@contextmanager
def worker(server, env, command=WORKER, stdout=None):
    """The process, once it is waiting for jobs."""
    env = environment(env | {"CONTROLPLANE_DATA_DIR": str(server.data_dir)})
    process = subprocess.Popen(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=stdout, process_group=0)
    try:
        with redis.Redis.from_url(env["REDIS_URL"]) as client:
            eventually(lambda: any(each["cmd"] == "brpop" for each in client.client_list()), 90)
        yield process
    finally:
        kill(process)


def kill(process):
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()

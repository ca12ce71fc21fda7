"""Coordinates workers in other processes. A key is held by a lease, which lapses unless its worker renews it."""

import json
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from controlplane.config import redis_url
from controlplane.workqueue import outages
from controlplane.workqueue.celery_app import QUEUE
from controlplane.workqueue.coordination import BrokerDown, Receiver
from controlplane.workqueue.queue import RESEND_SECONDS, Job, Result

LEASE_SECONDS = RESEND_SECONDS - 1  # so that a killed worker's key is free when its job comes again
RENEW_SECONDS = LEASE_SECONDS / 4
MOST_MESSAGES = 1000  # While no worker runs, the same jobs are sent again and again.
_BUSY = f"{QUEUE}:busy"  # exists while any worker renews a lease
# Each dispatcher has a list of outcomes to itself, which expires in case that dispatcher is gone.
_OUTCOMES = f"{QUEUE}:outcomes:"
_REPORT = "redis.call('RPUSH', KEYS[1], ARGV[1]) redis.call('EXPIRE', KEYS[1], 60)"
# Takes a free lease or renews the caller's own, so one that Redis has lost comes back. Returns the holder.
_HOLD = """
local holder = redis.call('GET', KEYS[1]) or ARGV[1]
if holder == ARGV[1] then redis.call('SET', KEYS[1], holder, 'PX', ARGV[2]) end
return holder
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"

logger = logging.getLogger(__name__)


class RedisCoordinator:
    def __init__(self, url: str) -> None:
        options = redis_url.pool_options(url)
        pool = redis.ConnectionPool(**options, decode_responses=True, retry=Retry(NoBackoff(), 1))
        self._redis = redis.Redis(connection_pool=pool)
        self._wait_seconds = min(1, options["socket_timeout"] / 2)  # A longer wait would pass for an outage.
        self._held: dict[str, str] = {}  # leases, by holder
        self._lock = threading.Lock()  # so that no renewal brings back a lease that was just released
        self._renewer: threading.Thread | None = None

    @contextmanager
    def claim(self, job: Job) -> Iterator[int | None]:
        lease, mine = f"{QUEUE}:lease:{json.dumps(job.work)}", f"{job.ticket} {uuid.uuid4()}"
        if (holder := self._hold(lease, mine)) != mine:
            yield int(holder.split()[0])
            return
        with self._lock:
            self._held[mine] = lease
            if not self._renewer:  # Not sooner, since a thread does not cross a fork.
                self._renewer = threading.Thread(target=self._renew, name="leases", daemon=True)
                self._renewer.start()
        try:
            yield None
        finally:
            with self._lock:
                del self._held[mine]
            self._call("EVAL", _RELEASE, 1, lease, mine)

    def report(self, job: Job, outcome: Result) -> None:
        self._call("EVAL", _REPORT, 1, _OUTCOMES + job.dispatcher, json.dumps([job.flat(), outcome]))

    def is_busy(self) -> bool:
        return bool(self._call("EXISTS", _BUSY))

    @contextmanager
    def receiving(self, dispatcher: str, receiver: Receiver) -> Iterator[None]:
        over = threading.Event()
        arguments = (_OUTCOMES + dispatcher, receiver, over)
        threading.Thread(target=self._receive, args=arguments, name="dispatcher_outcomes", daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def _receive(self, outcomes: str, receiver: Receiver, over: threading.Event) -> None:
        while not over.is_set():
            try:
                if popped := self._call("BLPOP", outcomes, self._wait_seconds):
                    job, outcome = json.loads(popped[1])
                    receiver(Job.from_flat(*job), Result(*outcome))
                else:
                    self._call("LTRIM", QUEUE, 0, MOST_MESSAGES - 1)
            except BrokerDown as error:
                outages.note("Redis", error)
                over.wait(outages.RETRY_SECONDS)
            except (ValueError, TypeError):
                logger.exception("an outcome could not be read")

    def _renew(self) -> None:
        while True:
            time.sleep(RENEW_SECONDS)
            with self._lock, suppress(BrokerDown):
                for holder, lease in self._held.items():
                    self._hold(lease, holder)
                if self._held:
                    self._call("SET", _BUSY, "", "PX", int(LEASE_SECONDS * 1000))

    def _hold(self, lease: str, holder: str) -> str:
        return str(self._call("EVAL", _HOLD, 1, lease, holder, int(LEASE_SECONDS * 1000)))

    def _call(self, *command: str | float) -> Any:
        try:
            return self._redis.execute_command(*command)  # type: ignore[no-untyped-call]
        except redis.RedisError as error:
            raise BrokerDown(error) from error

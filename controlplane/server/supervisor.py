"""The main process: it forks workers from a loaded application, replaces them, and never leaves one behind.

It holds the listening sockets, so a connection that arrives while a worker is being replaced waits for the next one.
It has one thread, which makes it safe to fork at any time.
"""

import logging
import math
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from granian.log import LogLevels, configure_logging

from controlplane.config import variables
from controlplane.server import process, worker
from controlplane.server.application import Application
from controlplane.server.tls import Identity, KeyPair, client_authority

_RENEWAL_CHECK_SECONDS = 2
_RENEWAL_WARNING_SECONDS = 60
_FIRST_BACKOFF_SECONDS, _MOST_BACKOFF_SECONDS = 0.1, 5
_STABLE_SECONDS = 10  # A worker that has lived this long is replaced at once.
_SAME_SIGNAL_SECONDS = 0.25  # Wrappers such as `timeout` deliver one signal twice: to the child, and to its group.

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Listener:
    """A listening socket, and when its next worker may start."""

    sock: socket.socket
    backoff: float = 0
    next_start: float = 0


@dataclass(eq=False)
class _Child:
    listener: _Listener
    pair: KeyPair
    process: BaseProcess
    starting: Connection | None  # It says here that it serves.
    started: float = field(default_factory=time.monotonic)
    deadline: float = math.inf  # Once it has been told to stop.

    @property
    def is_leaving(self) -> bool:
        return self.deadline < math.inf

    def stop(self, number: int, seconds: float) -> None:
        self.deadline = min(self.deadline, time.monotonic() + seconds)
        if self.process.pid and self.process.is_alive():
            os.kill(self.process.pid, number)


class Supervisor:
    def __init__(
        self, application: Application, listeners: list[socket.socket], tls: Identity, shutdown_delay: float
    ) -> None:
        self._application, self._tls, self._shutdown_delay = application, tls, shutdown_delay
        self._plane = application.plane
        self._client_ca_file = variables.path(variables.Variable.CLIENT_CA_FILE)
        self._pair = replace(tls.pair, client_authority=client_authority(self._client_ca_file))
        self._server_class = _server_class(asks_for_certificates=bool(self._client_ca_file))
        self._listeners = [_Listener(listener) for listener in listeners]
        self._children: list[_Child] = []
        self._stop_signals: list[float] = []  # When each came.
        self._woken, self._wake = socket.socketpair()
        self._next_renewal_check = 0.0
        self._warned: dict[str, tuple[str, float]] = {}  # The last fault and when it was logged, by its consequence.

    def run(self, on_ready: Callable[[], None]) -> None:
        """Serve until SIGTERM or SIGINT."""
        process.raise_open_file_limit()
        if self._plane.config.standalone:  # A project's logging and garbage collector stay as it made them.
            configure_logging(LogLevels.error, settings.LOGGING)
            process.tune_memory()
        with self._woken, self._wake, self._noting_signals():
            try:
                self._start()
                if not self._stop_signals:
                    on_ready()
                self._supervise()
                self._shut_down()
            finally:
                for child in self._children:
                    child.process.kill()
                    child.process.join()

    @contextmanager
    def _noting_signals(self) -> Iterator[None]:
        def note(*_: object) -> None:
            self._stop_signals.append(time.monotonic())
            self._wake.send(b".")

        before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():  # A late signal must not spoil the exit of a server that stops.
                signal.signal(number, signal.SIG_IGN if self._stop_signals else handler)

    def _start(self) -> None:
        for listener in self._listeners:
            self._fork(listener)
        while any(child.starting for child in self._children) and not self._stop_signals:
            for child in self._wait(math.inf):
                if not self._stop_signals:  # A worker that cannot start will do no better a second time.
                    raise ImproperlyConfigured(f"a worker {_ending(child)} before the server had started")

    def _supervise(self) -> None:
        while not self._stop_signals:
            self._renew_certificate()
            waiting = [listener.next_start for listener in self._listeners if not self._staff(listener)]
            for child in self._wait(min([self._next_renewal_check, *waiting])):
                if not child.is_leaving and not self._stop_signals:
                    lived = time.monotonic() - child.started
                    self._back_off(child.listener, f"The worker {child.process.pid} {_ending(child)}", lived)

    def _shut_down(self) -> None:
        for listener in self._listeners:  # Once the workers have closed theirs, new connections are refused.
            listener.sock.close()
        for child in self._children:
            child.stop(worker.SHUT_DOWN, self._shutdown_delay + self._plane.config.shutdown_grace_seconds)
        while self._children and self._stop_signals[-1] - self._stop_signals[0] < _SAME_SIGNAL_SECONDS:
            self._wait(math.inf)

    def _staff(self, listener: _Listener) -> bool:
        """Give it a worker with the present certificate, then retire the others. False while that must wait."""
        staying = [child for child in self._children if child.listener is listener and not child.is_leaving]
        if staying and staying[-1].pair == self._pair:
            for child in () if staying[-1].starting else staying[:-1]:
                child.stop(worker.RETIRE, worker.HANDOVER_SECONDS + self._plane.config.shutdown_grace_seconds)
            return True
        if time.monotonic() < listener.next_start:
            return False
        try:
            self._fork(listener)
        except OSError as error:
            self._back_off(listener, f"A worker could not be started: {error}", 0)
            return False
        return True

    def _back_off(self, listener: _Listener, cause: str, lived: float) -> None:
        pause = 0 if lived > _STABLE_SECONDS else listener.backoff
        listener.backoff = min(max(2 * pause, _FIRST_BACKOFF_SECONDS), _MOST_BACKOFF_SECONDS)
        listener.next_start = time.monotonic() + pause
        logger.error("%s. Another starts in %g s", cause, pause)

    def _renew_certificate(self) -> None:
        """And read the clients' authority again. A fault in the files of one does not hold up the other."""
        if time.monotonic() < self._next_renewal_check:
            return
        with self._warning("The certificate was not renewed, and the old one is still served"):
            self._tls.renew()
        authority = self._pair.client_authority
        with self._warning("The clients' authority was not read again, and the old one is still trusted"):
            authority = client_authority(self._client_ca_file)
        self._pair = replace(self._tls.pair, client_authority=authority)
        self._next_renewal_check = time.monotonic() + _RENEWAL_CHECK_SECONDS

    @contextmanager
    def _warning(self, consequence: str) -> Iterator[None]:
        """Log a fault and go on. One that lasts is repeated only now and then."""
        try:
            yield
        except (ImproperlyConfigured, OSError) as error:
            now, (cause, warned_at) = time.monotonic(), self._warned.get(consequence, ("", 0.0))
            if str(error) != cause or now > warned_at + _RENEWAL_WARNING_SECONDS:
                logger.warning("%s: %s", consequence, error)
                self._warned[consequence] = (str(error), now)

    def _fork(self, listener: _Listener) -> None:
        starting, ready = multiprocessing.Pipe(duplex=False)
        forked = multiprocessing.get_context("fork").Process(target=self._enter_worker, args=(listener, ready))
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, worker.SIGNALS)
        try:
            with ready:
                forked.start()
            self._children.append(_Child(listener, self._pair, forked, starting))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)

    def _enter_worker(self, listener: _Listener, ready: Connection) -> None:
        for other in self._listeners:
            if other is not listener:
                other.sock.close()
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the main process too, which decides.
        threading.Thread(target=_exit_with_parent, name="parent-watch", daemon=True).start()
        worker.run(
            self._server_class,
            self._application,
            listener.sock,
            self._pair,
            delay=self._shutdown_delay,
            on_ready=lambda: ready.send(True),
        )

    def _wait(self, until: float) -> list[_Child]:
        """Sleep until that moment, a signal, or news of a worker. Returns the workers that have ended."""
        until = min([until, time.monotonic() + _RENEWAL_CHECK_SECONDS, *(child.deadline for child in self._children)])
        starting = [child.starting for child in self._children if child.starting]
        sentinels = [child.process.sentinel for child in self._children]
        news = wait([self._woken, *starting, *sentinels], max(until - time.monotonic(), 0))
        if self._woken in news:
            self._woken.recv(1024)
        for child in self._children:
            if child.process.sentinel in news:
                child.process.join()
            elif child.starting and child.starting in news:
                with suppress(EOFError):  # It is dying, and its sentinel will say so.
                    child.starting.recv()
                    child.starting = None
            elif child.deadline <= time.monotonic():
                logger.warning("The worker %d is killed: it was not done within the grace period", child.process.pid)
                child.process.kill()
                child.process.join()
        ended = [child for child in self._children if not child.process.is_alive()]
        self._children = [child for child in self._children if child not in ended]
        return ended


def _ending(child: _Child) -> str:
    code = child.process.exitcode or 0
    return f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"


def _server_class(*, asks_for_certificates: bool) -> type[worker.HttpServer]:
    """Granian is faster and has HTTP/2, but does not pass a client's certificate on."""
    if asks_for_certificates:
        from controlplane.server.uvicorn_server import UvicornServer

        return UvicornServer
    from controlplane.server.granian_server import GranianServer

    return GranianServer


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

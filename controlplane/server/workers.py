"""The worker processes, on granian: forked from a loaded application, replaced if they crash, never left behind."""

import asyncio
import gc
import http.client
import logging
import multiprocessing
import os
import resource
import signal
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from granian import _signals
from granian._granian import WorkerSignal
from granian.constants import Interfaces, SSLProtocols
from granian.http import HTTP2Settings
from granian.log import LogLevels
from granian.server.mp import MPServer

from controlplane.asgi import Application
from controlplane.server.address import Address
from controlplane.server.tls import Identity

_MAX_CONNECTIONS = 65536  # For each worker; an HTTP/1.1 watch is one.
_MAX_STREAMS = 10_000  # For each HTTP/2 connection.
_GRACE_SECONDS = 1  # For requests in flight. A client that never reads would make the wait endless.
_RENEWAL_CHECK_SECONDS = 2
_RENEWAL_RETRY_SECONDS = 60

logger = logging.getLogger(__name__)


class Workers(MPServer):
    def __init__(
        self, application: Application, address: Address, tls: Identity, count: int, on_ready: Callable[[], None]
    ) -> None:
        super().__init__(
            "controlplane",
            address=address.ip,
            port=address.port,
            workers=count,
            interface=Interfaces.ASGI,
            websockets=False,
            backlog=4096,
            backpressure=_MAX_CONNECTIONS,
            http2_settings=HTTP2Settings(max_concurrent_streams=_MAX_STREAMS),
            ssl_cert=tls.certificate,
            ssl_key=tls.key,
            ssl_protocol_min=SSLProtocols.tls12,
            respawn_failed_workers=True,
            workers_kill_timeout=_GRACE_SECONDS,
            log_level=LogLevels.error,
            log_dictconfig=settings.LOGGING,
        )
        self._application, self._address, self._tls, self._on_ready = application, address, tls, on_ready

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT."""
        _raise_open_file_limit()
        multiprocessing.set_start_method("fork", force=True)
        gc.freeze()  # A collection in a worker would write to every object, and so copy the pages they share.
        gc.enable()
        self.serve(target_loader=self._enter_worker, wrap_loader=False)

    def startup(self, spawn_target: Any, target_loader: Any) -> None:
        # Granian takes SIGHUP to mean "reload", which would keep the server running after its terminal has closed.
        on_hangup = signal.getsignal(signal.SIGHUP)
        self.on_startup(lambda: signal.signal(signal.SIGHUP, on_hangup))
        super().startup(spawn_target, target_loader)  # type: ignore[no-untyped-call]
        try:
            self._await_first_answer()
        except BaseException:
            self.shutdown()  # type: ignore[no-untyped-call]
            raise
        threading.Thread(target=self._keep_certificate_fresh, name="renewal", daemon=True).start()

    def _keep_certificate_fresh(self) -> None:
        """A worker reads the certificate once, so a new one takes new workers. They are replaced one by one."""
        while True:
            time.sleep(_RENEWAL_CHECK_SECONDS)
            try:
                if self._tls.renew():
                    # Granian resolves links, and these may now lead elsewhere.
                    self.build_ssl_context(
                        self._tls.certificate, self._tls.key, None, SSLProtocols.tls12, None, [], False
                    )
                    self.reload_signal = True
                    self.main_loop_interrupt.set()
            except (ImproperlyConfigured, OSError) as error:
                logger.warning("The certificate was not renewed: %s", error)
                time.sleep(_RENEWAL_RETRY_SECONDS)

    def _await_first_answer(self) -> None:
        # The probe sends no credential, and a user's own certificate need not name this address.
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.check_hostname, trust.verify_mode = False, ssl.CERT_NONE
        while not self.main_loop_interrupt.is_set():
            if _answers(self._address, trust):
                self._on_ready()
                return
            time.sleep(0.005)  # Not the event's own wait: that takes a lock which the signal handler needs.
        if not self.interrupt_signal:
            self.respawn_failed_workers = False  # A worker that cannot start will do no better a second time.

    def _enter_worker(self) -> Application:
        """Runs in each new worker."""
        threading.Thread(target=_exit_with_parent, name="parent-watch", daemon=True).start()
        _signals.set_loop_signals = self._handle_signals
        return self._application

    def _handle_signals(self, loop: asyncio.AbstractEventLoop) -> WorkerSignal:
        """Stands in for granian's own, which waits for open watches, and can deadlock on a second signal.

        Ctrl-C always sends two: one from the terminal, and one from the main process.
        """
        shutdown = WorkerSignal()

        @cache
        def stop_once() -> None:
            self._application.api.end_watches()
            shutdown.set()

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop_once)
        return shutdown


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _answers(address: Address, trust: ssl.SSLContext) -> bool:
    with closing(http.client.HTTPSConnection(address.client_host, address.port, timeout=0.5, context=trust)) as probe:
        try:
            probe.request("GET", "/livez")
            probe.getresponse().read()
        except (OSError, http.client.HTTPException):
            return False
    return True


def _raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MAX_CONNECTIONS if hard == resource.RLIM_INFINITY else min(hard, _MAX_CONNECTIONS)
    with suppress(ValueError, OSError):  # macOS may allow less than it declares.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

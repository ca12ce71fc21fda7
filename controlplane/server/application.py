"""The ASGI application that serves the API beside a project's own pages, and runs the controllers while it lives."""

import asyncio
import logging
import signal
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.urls import NoReverseMatch, Resolver404, resolve

from controlplane.api import scopes
from controlplane.api.base import KubernetesView
from controlplane.app import ControlPlane
from controlplane.server.handler import ApiHandler, Message, Receive, Send

AsgiApplication = Callable[[Message, Receive, Send], Awaitable[None]]

_API_PATHS = ("/api/", "/apis/", "/openapi/")

logger = logging.getLogger(__name__)


class Application:
    """It starts no thread and opens no connection until its lifespan begins, so it can be forked."""

    def __init__(self, plane: ControlPlane, others: AsgiApplication) -> None:
        self.plane, self.api, self._others = plane, ApiHandler(plane), others
        self.is_drained_by_server = False  # whether the server ends the lifespan while watches are still open
        self._is_alone = plane.config.standalone and settings.ROOT_URLCONF == scopes.URLCONF
        self._prefix = ""
        self._started = False

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(receive, send)
        if not self._started:  # Some servers, such as Daphne, have no lifespan events.
            await asyncio.to_thread(self._start)
        if self._is_alone and not scope.get("root_path"):
            scope["prefix"] = ""
            return await self.api(_with_addresses(scope), receive, send)
        if scope["type"] == "http" and (own := self._own(scope)):
            return await self.api(_with_addresses(own), receive, send)
        return await self._others(scope, receive, send)

    def _own(self, scope: Message) -> Message | None:
        """The scope as our handler takes it, if the request is for the API. The project's URLs decide."""
        root = scope.get("root_path", "").removesuffix("/")
        routed: str = scope["path"].removeprefix(root)
        if not routed.startswith(f"{self._prefix}/"):
            return None
        path = routed.removeprefix(self._prefix)
        if view := _view_at(routed):
            is_ours = issubclass(getattr(view, "cls", object), KubernetesView)
        else:
            is_ours = bool(self._prefix or path.startswith(_API_PATHS)) and not _view_at(f"{routed}/")
        return scope | {"prefix": root + self._prefix, "path": path} if is_ours or self._is_alone else None

    def _start(self) -> None:
        try:
            try:
                self._prefix = scopes.prefix()
            except NoReverseMatch:
                raise ImproperlyConfigured(f'{settings.ROOT_URLCONF} must include("{scopes.URLCONF}")') from None
            self.plane.start(migrate=self.plane.config.standalone)
            self.plane.manager.start()
            self._started = True
        finally:
            connections.close_all()

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            await asyncio.to_thread(self._start)
        except Exception as error:
            if not isinstance(error, ImproperlyConfigured):
                logger.exception("controlplane could not start")
            # Unless told so, the server would go on to serve without controllers.
            await send({"type": "lifespan.startup.failed", "message": f"controlplane could not start: {error}"})
            return
        if not self.is_drained_by_server and threading.current_thread() is threading.main_thread():
            self._end_watches_at_signals()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await asyncio.gather(self.api.drain(), asyncio.to_thread(self.plane.manager.stop))
        await send({"type": "lifespan.shutdown.complete"})

    def _end_watches_at_signals(self) -> None:
        """ASGI servers end the lifespan only once every request is over, which a watch never is."""

        def stop(server_handler: Any, *arguments: Any) -> None:
            self.plane.shutting_down.set()
            self.api.end_watches()
            server_handler(*arguments)

        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(server_handler := signal.getsignal(number)):
                signal.signal(number, partial(stop, server_handler))


def _view_at(path: str) -> object:
    try:
        return resolve(path).func
    except Resolver404:
        return None


def _with_addresses(scope: Message) -> Message:
    """A connection over a Unix socket has none."""
    if not (scope.get("client") and scope.get("server") and scope["server"][1]):
        scope["client"], scope["server"] = scope.get("client") or ("", 0), ("localhost", 0)
    return scope

"""The ASGI application that serves the API beside a project's own pages, and runs the controllers while it lives."""

import asyncio
import logging
import re
import signal
import threading
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.asgi import get_script_prefix
from django.db import connections
from django.urls import Resolver404, resolve

from controlplane.api import scopes
from controlplane.api.base import KubernetesView
from controlplane.app import ControlPlane
from controlplane.config import hints
from controlplane.server.handler import ApiHandler, Message, Receive, Send
from controlplane.server.lifespan import AsgiApplication, Lifespan

# At the root of a project, an unknown path gets the project's own 404 page unless it begins like one of these.
_API_PATHS = re.compile(r"/(?:api/v1/|apis/|openapi/v)")
_API_ROOTS = re.compile(r"/(?:api|apis|openapi)/")

logger = logging.getLogger(__name__)


class Application:
    """It starts no thread and opens no connection until its lifespan begins, so it can be forked."""

    def __init__(self, plane: ControlPlane, pages: AsgiApplication) -> None:
        self.plane, self.api, self.pages = plane, ApiHandler(plane), pages
        self.is_drained_by_server = False  # whether the server ends the lifespan while watches are still open
        self.is_alone = plane.config.standalone and settings.ROOT_URLCONF == scopes.URLCONF  # with no other pages
        self.running_pages = 0
        self._prefix = ""
        self._started = False

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(scope, receive, send)
        if not self._started:  # Some servers, such as Daphne, have no lifespan events.
            await asyncio.to_thread(self._start)
        if scope.get("http_version") == "2" and not self.is_alone:
            scope = _with_one_cookie_header(scope)
        if scope["type"] != "http":
            return await self.pages(scope, receive, send)
        if self.is_alone and not scope.get("root_path"):
            scope["prefix"] = ""
            return await self.api(_with_addresses(scope), receive, send)
        if own := self._own(scope):
            return await self.api(_with_addresses(own), receive, send)
        self.running_pages += 1
        try:
            return await self.pages(scope, receive, send)
        finally:
            self.running_pages -= 1

    def _own(self, scope: Message) -> Message | None:
        """The scope as our handler takes it, if the request is for the API. The project's URLs decide."""
        root = get_script_prefix(scope).removesuffix("/")
        routed = scopes.below(root, scope["path"])
        if not routed.startswith(f"{self._prefix}/"):
            return None
        path = routed.removeprefix(self._prefix)
        if self._prefix and _API_ROOTS.match(path):  # also if the project has a pattern that takes every path
            is_ours = True
        elif view := _view_at(routed):
            is_ours = issubclass(getattr(view, "cls", object), KubernetesView)
        else:  # Django redirects to a page whose path lacks only its last slash.
            is_ours = bool(self._prefix or _API_PATHS.match(path)) and not _view_at(f"{routed}/")
        return scope | {"prefix": root + self._prefix, "path": path} if is_ours or self.is_alone else None

    def _start(self) -> None:
        try:
            self._prefix = scopes.included_at()
            self.plane.start(migrate=self.plane.config.standalone)
            self.plane.manager.start()
            self._started = True
        finally:
            connections.close_all()

    async def _lifespan(self, scope: Message, receive: Receive, send: Send) -> None:
        startup = await receive()
        try:
            await asyncio.to_thread(self._start)
        except Exception as error:
            if not isinstance(error, ImproperlyConfigured):
                logger.exception("controlplane could not start")
            # Unless told so, the server would go on to serve without controllers.
            message = f"controlplane could not start: {hints.for_project(str(error))}"
            await send({"type": "lifespan.startup.failed", "message": message})
            return
        if not self.is_drained_by_server and threading.current_thread() is threading.main_thread():
            self._end_watches_at_signals()
        pages = Lifespan(self.pages, scope)
        await send(await pages.relay(startup))
        shutdown = await receive()
        await asyncio.gather(self._drain(), asyncio.to_thread(self.plane.manager.stop))
        await send(await pages.relay(shutdown))

    async def _drain(self) -> None:
        await self.api.drain()
        while self.is_drained_by_server and self.running_pages:
            await asyncio.sleep(0.01)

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


def _with_one_cookie_header(scope: Message) -> Message:
    """Over HTTP/2 a browser sends a header for each cookie. Django would join them with commas and lose the session."""
    cookies = [value for name, value in scope["headers"] if name == b"cookie"]
    if len(cookies) < 2:
        return scope
    others = [header for header in scope["headers"] if header[0] != b"cookie"]
    return scope | {"headers": [*others, (b"cookie", b"; ".join(cookies))]}

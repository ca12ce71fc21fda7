"""Serves Django over ASGI: resources on the event loop, and all else on a fixed pool of threads.

Django's own ASGI handler starts a thread for each request and holds it for as long as a response streams.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor
from typing import Any

from django.db import close_old_connections
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from controlplane.api.middleware import refuse, status_response
from controlplane.api.parameters import Parameters
from controlplane.api.probes import PROBE_PATH
from controlplane.api.watch import WatchResponse
from controlplane.api.watch.hub import Hub
from controlplane.app import ControlPlane
from controlplane.audit.events import COMPLETE, record_request
from controlplane.server.django_handler import DjangoHandler
from controlplane.server.in_flight import MOST_BYTES, SMALL_BODY_BYTES, InFlight, RequestSlot, overloaded
from controlplane.server.streaming import LONG_REPLY_BYTES, PIECE_BYTES, LongReplies, Stream, Streams, Unread
from resources.concurrency.event_loop import note_crowd, on_loop
from resources.concurrency.slots import Pool
from resources.machinery import limits
from resources.machinery.errors import BadRequest, StatusError, Timeout
from resources.registry.context import new_request_id

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

THREADS = 32
_PROBE_THREADS = 4
_UPLOAD_PATIENCE_SECONDS = 60
_BODY_HEADERS = (b"content-length", b"transfer-encoding", b"content-type")
_QUICK_PATHS = ("/api/", "/apis/")  # their views say themselves when they need a thread
# A client that is still sending may never see the 413, so this much of a body past the limit is read and dropped.
_DRAINED_BYTES = 8 * limits.BODY_BYTES


class ApiHandler:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._respond = DjangoHandler(standalone=plane.config.standalone).respond
        # Only our own SQLite file never keeps a statement waiting, and a project's code expects the ORM to work.
        self._run_reading: Callable[..., Awaitable[HttpResponseBase]]
        self._run_reading = on_loop if plane.config.standalone and plane.store.backend.is_local else _on_thread
        self._pool = Pool(THREADS, "request", close_old_connections)
        self._probe_pool = Pool(_PROBE_THREADS, "probe", close_old_connections)
        self._hub = Hub(plane.store, self._pool, self._run_reading)
        self._in_flight, self._streams = InFlight(), Streams()
        self._arriving = 0  # requests whose body is being read
        self._uploaded_bytes = 0  # of the large ones among them
        self.long_replies = LongReplies()
        self.running = 0  # requests and watches
        self.finished = 0
        self._keep_alive = True

    def end_keep_alive(self) -> None:
        """Have HTTP/1.1 clients reconnect after their next reply, so that no request meets a closing connection."""
        self._keep_alive = False

    def end_watches(self) -> None:
        """Now and from now on. Any thread may call it."""
        self._hub.close()

    async def drain(self) -> None:
        """End every watch, now and from now on, and wait for all other requests."""
        self.long_replies.freeze()
        self._hub.close()
        while self.running:
            await asyncio.sleep(0.01)

    def close(self) -> None:
        """Let its threads end. Call it after `drain`."""
        self._pool.shutdown(wait=False)
        self._probe_pool.shutdown(wait=False)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        self.running += 1
        try:
            await self._serve(scope, receive, send)
        finally:
            self.running -= 1
            self.finished += 1

    async def _serve(self, scope: Message, receive: Receive, send: Send) -> None:
        scope["request_id"], scope["received"] = new_request_id(), time.time()
        scope["plane"], scope["streams_watches"] = self._plane, True
        is_probe = PROBE_PATH.match(scope["path"]) is not None
        try:
            body = await (self._read_body(receive) if _may_have_body(scope) else self._skip_body())
            if body is None:
                return
            slot = self._in_flight.enter(
                scope, len(body), self._probe_pool if is_probe else self._pool, is_probe=is_probe
            )
            if slot is None:
                raise overloaded()
        except StatusError as error:
            body = None
            await self._reply(scope, refuse(scope, error), receive, send)
            return
        running = None
        try:
            answer: Awaitable[HttpResponseBase] = self._answer(slot, scope, body)
            if b"timeout=" in scope["query_string"]:
                running = asyncio.ensure_future(answer)
                answer = _within_timeout(running, scope)
            del body
            response = await answer
            if isinstance(response, WatchResponse):
                slot.leave()
            await self._reply(scope, response, receive, send)
        finally:
            if running is None:
                slot.leave()
            else:  # It may outlast its timeout.
                running.add_done_callback(lambda _: slot.leave())

    async def _answer(self, slot: RequestSlot, scope: Message, body: bytes) -> HttpResponseBase:
        path = scope["path"]
        if self._arriving or self._in_flight.ordinary.count > 1:
            note_crowd()
        if path.startswith(_QUICK_PATHS):
            if self._arriving:
                # A read would be over before the next took its slot, and their queue would then go uncounted.
                await asyncio.sleep(0)
            return await self._run_reading(slot, slot.run, self._respond, scope, body)
        if path == "/livez":
            return await on_loop(slot, self._respond, scope, body)
        return await asyncio.get_running_loop().run_in_executor(slot, self._respond, scope, body)

    async def _reply(self, scope: Message, response: HttpResponseBase, receive: Receive, send: Send) -> None:
        code, context = response.status_code, getattr(response, "context", None)
        self._plane.metrics.request(scope["method"], context, code, max(time.time() - scope["received"], 0))
        headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
        headers.append((b"audit-id", scope["request_id"].encode()))
        headers += getattr(response, "repeated_headers", ())
        if (is_head := scope["method"] == "HEAD") and isinstance(response, HttpResponse):
            headers.append((b"content-length", b"%d" % len(response.content)))
        if not self._keep_alive and scope["http_version"] == "1.1":
            headers.append((b"connection", b"close"))
        if response.cookies:
            headers += [(b"set-cookie", cookie.OutputString().encode()) for cookie in response.cookies.values()]
        try:
            await send({"type": "http.response.start", "status": code, "headers": headers})
            if is_head:  # Over HTTP/2, granian would send the body.
                await send({"type": "http.response.body"})
            elif isinstance(response, WatchResponse):
                await self._send_watch(scope, response, receive, send)
            elif isinstance(response, StreamingHttpResponse):
                await self._send_stream(scope, iter(response), send)
                self.long_replies.note(scope)
            elif len(content := response.content) > PIECE_BYTES:  # type: ignore[attr-defined]
                await Stream(self._streams, scope, send).write(content)
                await send({"type": "http.response.body"})
                self.long_replies.note(scope)
            else:
                await send({"type": "http.response.body", "body": content})
                if len(content) > LONG_REPLY_BYTES:
                    self.long_replies.note(scope)
        except Unread:
            pass
        finally:
            if isinstance(response, WatchResponse):
                record_request(scope, context, COMPLETE, {"code": code})

    async def _send_stream(self, scope: Message, pieces: Iterator[bytes], send: Send) -> None:
        loop, sender = asyncio.get_running_loop(), Stream(self._streams, scope, send)
        while (piece := await loop.run_in_executor(self._pool, next, pieces, None)) is not None:
            await sender.write(piece)
        await send({"type": "http.response.body"})

    async def _send_watch(self, scope: Message, response: WatchResponse, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.body", "body": b"", "more_body": True})  # flushes the headers
        sender = Stream(self._streams, scope, send, response.watcher)
        hung_up = asyncio.ensure_future(_hang_up(receive))
        hung_up.add_done_callback(lambda _: response.watcher.end())
        self._plane.metrics.watchers(+1)
        try:
            async with contextlib.aclosing(response.lines(self._hub)) as stream:
                async for lines in stream:
                    await sender.write(lines)
            await send({"type": "http.response.body"})
        finally:
            self._plane.metrics.watchers(-1)
            hung_up.cancel()

    async def _skip_body(self) -> bytes:
        """Asking for a body goes by two other threads, even if there is none."""
        self._arriving += 1
        try:
            await asyncio.sleep(0)
        finally:
            self._arriving -= 1
        return b""

    async def _read_body(self, receive: Receive) -> bytes | None:
        """None if the client has gone. A body past the limit is cut short, still past it, for the view to refuse."""
        pieces: list[bytes] = []
        size, charged, refused = 0, 0, False
        self._arriving += 1
        try:
            while size <= _DRAINED_BYTES:
                message = await (asyncio.wait_for(receive(), _UPLOAD_PATIENCE_SECONDS) if charged else receive())
                if message["type"] == "http.disconnect":
                    return None
                piece = message.get("body", b"")
                if size <= limits.BODY_BYTES and not refused:
                    pieces.append(piece)
                    if size + len(piece) > SMALL_BODY_BYTES:
                        charged += len(piece)
                        self._uploaded_bytes += len(piece)
                        if refused := self._uploaded_bytes > MOST_BYTES:
                            pieces.clear()
                            self._uploaded_bytes, charged = self._uploaded_bytes - charged, 0
                size += len(piece)
                if not message.get("more_body"):
                    break
        except TimeoutError:
            raise Timeout.of_request() from None
        finally:
            self._arriving -= 1
            self._uploaded_bytes -= charged
        if refused:
            raise overloaded()
        return b"".join(pieces)


def _on_thread(pool: Executor, work: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
    return asyncio.get_running_loop().run_in_executor(pool, work, *arguments)


def _may_have_body(scope: Message) -> bool:
    return scope["method"] != "GET" or any(name in _BODY_HEADERS for name, _ in scope["headers"])


async def _hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _within_timeout(answer: Awaitable[HttpResponseBase], scope: Message) -> HttpResponseBase:
    """A verb checks its deadline before it commits. This answers on time even while the verb is blocked."""
    try:
        seconds = Parameters(scope["query_string"].decode("latin-1")).timeout()
    except BadRequest:  # for the view to refuse
        seconds = None
    try:
        return await asyncio.wait_for(asyncio.shield(answer), seconds)
    except TimeoutError:
        return status_response(Timeout.of_request())

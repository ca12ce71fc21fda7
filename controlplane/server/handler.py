"""Serves Django over ASGI: resources on the event loop, and all else on a fixed pool of threads.

Django's own ASGI handler starts a thread for each request and holds it for as long as a response streams.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor
from functools import partial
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
from controlplane.server.flows import ADMINISTRATORS, SMALL_BODY_BYTES, Caller, Level
from controlplane.server.queues import CALLER_BYTES, MOST_BYTES, overloaded
from controlplane.server.streaming import LONG_REPLY_BYTES, PIECE_BYTES, LongReplies, Stream, Streams, Unread
from controlplane.server.tickets import FlowControl, Ticket
from resources.concurrency.event_loop import note_crowd, on_loop
from resources.concurrency.slots import Pool
from resources.machinery import limits
from resources.machinery.errors import BadRequest, StatusError, Timeout, Unauthorized
from resources.registry.context import new_request_id

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

THREADS = 32
_PROBE_THREADS = 4
_UPLOAD_PATIENCE_SECONDS = 60
_BODY_HEADERS = (b"content-length", b"transfer-encoding")
_QUICK_PATHS = ("/api/", "/apis/")  # their views say themselves when they need a thread
# A client that is still sending may never see the 413, so this much of a body past the limit is read and dropped.
_DRAINED_BYTES = 8 * limits.BODY_BYTES


class ApiHandler:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._respond = DjangoHandler(standalone=plane.config.standalone).respond
        self._reads_on_loop = plane.config.standalone  # A project's code expects the ORM to work.
        self._pool = Pool(THREADS, "request", close_old_connections)
        self._probe_pool = Pool(_PROBE_THREADS, "probe", close_old_connections)
        self._hub = Hub(plane.store, self._pool, on_loop if self._reads_on_loop else _on_thread)
        self._flow_control, self._streams = FlowControl(plane.metrics, plane.keys, plane.config), Streams()
        self._arriving = 0  # requests whose body is being read
        self._uploaded_bytes: Counter[Caller] = Counter()  # of the large ones among them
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
        ticket = Ticket(self._flow_control, scope, receive, self._probe_pool if is_probe else self._pool, is_probe)
        try:
            body = await (self._read_body(receive, ticket.caller) if _may_have_body(scope) else self._skip_body())
        except StatusError as error:
            await self._reply(scope, refuse(scope, error), ticket, send)
            return
        if body is None:
            return
        running = None
        try:
            answer: Awaitable[HttpResponseBase] = self._answer(ticket, scope, body)
            if b"timeout=" in scope["query_string"]:
                running = asyncio.ensure_future(answer)
                answer = _within_timeout(running, scope)
            del body
            await self._reply(scope, await answer, ticket, send)
        finally:
            if running is None or running.done():
                ticket.leave()
            else:  # It has outlasted its timeout.
                ticket.abandon()
                running.add_done_callback(lambda _: ticket.leave())

    async def _answer(self, ticket: Ticket, scope: Message, body: bytes) -> HttpResponseBase:
        try:
            response = await ticket.answer(len(body), partial(self._run_view, ticket, scope, body))
        except StatusError as error:
            return refuse(scope, error)
        if response.status_code == Unauthorized.code:
            ticket.note_unauthenticated()
        return response

    async def _run_view(self, ticket: Ticket, scope: Message, body: bytes) -> HttpResponseBase:
        path = scope["path"]
        if self._arriving or self._flow_control.turns > 1:
            note_crowd()
        if (self._reads_on_loop and path.startswith(_QUICK_PATHS)) or path == "/livez":
            if self._arriving:
                # A read would be over before the next took its seat, and so no queue would ever form.
                await asyncio.sleep(0)
            return await on_loop(ticket, ticket.run, self._respond, scope, body, charge=ticket.charge)
        return await asyncio.get_running_loop().run_in_executor(ticket, self._respond, scope, body)

    async def _reply(self, scope: Message, response: HttpResponseBase, ticket: Ticket, send: Send) -> None:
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
                await self._send_watch(scope, response, ticket, send)
            elif isinstance(response, StreamingHttpResponse):
                ticket.note_long_reply()
                await self._send_stream(scope, iter(response), ticket, send)
                self.long_replies.note(scope)
            elif len(content := response.content) > PIECE_BYTES:  # type: ignore[attr-defined]
                ticket.note_long_reply()
                await Stream(self._streams, scope, send).write(content)
                await send({"type": "http.response.body"})
                self.long_replies.note(scope)
            else:
                await send({"type": "http.response.body", "body": content})
                if len(content) > LONG_REPLY_BYTES:
                    self.long_replies.note(scope)
        except Unread:
            pass
        except Timeout:
            if not ticket.is_abandoned:
                raise
        finally:
            if isinstance(response, WatchResponse):
                record_request(scope, context, COMPLETE, {"code": code})

    async def _send_stream(self, scope: Message, pieces: Iterator[bytes], ticket: Ticket, send: Send) -> None:
        sender = Stream(self._streams, scope, send)
        while (piece := await ticket.resume(next, pieces, None)) is not None:
            await sender.write(piece)
        await send({"type": "http.response.body"})

    async def _send_watch(self, scope: Message, response: WatchResponse, ticket: Ticket, send: Send) -> None:
        ticket.leave_queue()  # An open watch counts against no limit, but its first events are made in turns.
        await send({"type": "http.response.body", "body": b"", "more_body": True})  # flushes the headers
        sender = Stream(self._streams, scope, send, response.watcher)
        ticket.hang_up().add_done_callback(lambda _: response.watcher.end())
        self._plane.metrics.watchers(+1)
        try:
            async with contextlib.aclosing(response.lines(self._hub, ticket.resume)) as stream:
                async for lines in stream:
                    await sender.write(lines)
            await send({"type": "http.response.body"})
        finally:
            self._plane.metrics.watchers(-1)

    async def _skip_body(self) -> bytes:
        """Asking for a body goes by two other threads, even if there is none."""
        self._arriving += 1
        try:
            await asyncio.sleep(0)
        finally:
            self._arriving -= 1
        return b""

    async def _read_body(self, receive: Receive, caller: Caller) -> bytes | None:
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
                        self._uploaded_bytes[caller] += len(piece)
                        if refused := self._uploads_too_much(caller):
                            pieces.clear()
                            self._uploaded_bytes -= Counter({caller: charged})
                            charged = 0
                size += len(piece)
                if not message.get("more_body"):
                    break
        except TimeoutError:
            raise Timeout.of_request() from None
        finally:
            self._arriving -= 1
            if charged:
                self._uploaded_bytes -= Counter({caller: charged})
        if refused:
            self._plane.metrics.rejected(Level.BULK, "uploads")
            raise overloaded()
        return b"".join(pieces)

    def _uploads_too_much(self, caller: Caller) -> bool:
        uploaded = self._uploaded_bytes
        if caller == ADMINISTRATORS:
            return uploaded[caller] > MOST_BYTES
        return uploaded[caller] > CALLER_BYTES or uploaded.total() > MOST_BYTES


def _on_thread(pool: Executor, work: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
    return asyncio.get_running_loop().run_in_executor(pool, work, *arguments)


def _may_have_body(scope: Message) -> bool:
    """HTTP/1 declares every body. HTTP/2 need not, so there a media type counts as the sign of one."""
    signs = _BODY_HEADERS if scope["http_version"].startswith("1") else (*_BODY_HEADERS, b"content-type")
    return scope["method"] != "GET" or any(name in signs for name, _ in scope["headers"])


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

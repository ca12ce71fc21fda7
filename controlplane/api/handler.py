"""Serves Django over ASGI: resources on the event loop, and all else on a fixed pool of threads.

Django's own ASGI handler starts a thread for each request and holds it for as long as a response streams.
"""

import asyncio
import contextlib
import io
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import orjson
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from controlplane.api.parameters import Parameters
from controlplane.api.watch import WatchResponse
from controlplane.api.watch.hub import Hub
from controlplane.audit.events import COMPLETE, record_request
from resources.machinery import limits
from resources.machinery.errors import BadRequest, StatusError, Timeout
from resources.machinery.places import Pool
from resources.registry.context import new_request_id
from resources.storage.database import release_connection, run_reading

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

THREADS = 32
_QUICK_PATHS = ("/api/", "/apis/")  # their views say themselves when they need a thread
# A client that is still sending may never see the 413, so this much of a body past the limit is read and dropped.
_DRAINED_BYTES = 8 * limits.BODY_BYTES


class ApiHandler(BaseHandler):
    def __init__(self) -> None:
        super().__init__()
        self.load_middleware()
        self._pool = Pool(THREADS, "request", release_connection)
        self._hub = Hub(self._pool)

    def end_watches(self) -> None:
        self._hub.close()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        scope["request_id"], scope["received"] = new_request_id(), time.time()
        body = await _read_body(receive)
        if body is None:
            return
        answer: Awaitable[HttpResponseBase]
        if scope["path"].startswith(_QUICK_PATHS):
            answer = run_reading(self._pool, self._respond, scope, body)
        else:
            answer = asyncio.get_running_loop().run_in_executor(self._pool, self._respond, scope, body)
        response = await (_within_timeout(answer, scope) if b"timeout=" in scope["query_string"] else answer)
        headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
        headers.append((b"audit-id", scope["request_id"].encode()))
        headers += getattr(response, "repeated_headers", ())
        start = send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        if isinstance(response, WatchResponse):
            try:
                await start
                await self._send_watch(response, receive, send)
            finally:
                record_request(scope, getattr(response, "audited", None), COMPLETE, {"code": response.status_code})
            return
        await start
        if isinstance(response, StreamingHttpResponse):
            await self._send_stream(iter(response), send)
        else:
            await send({"type": "http.response.body", "body": response.content})  # type: ignore[attr-defined]

    def _respond(self, scope: Message, body: bytes) -> HttpResponseBase:
        # No parameter of a body's type means anything here, and Django raises on those that it cannot decode.
        headers = [
            (name, value.partition(b";")[0] if name == b"content-type" else value) for name, value in scope["headers"]
        ]
        try:
            request = ASGIRequest(scope | {"headers": headers}, io.BytesIO(body))
        except UnicodeDecodeError:
            error = BadRequest("the query string is not valid UTF-8")
            record_request(scope, None, COMPLETE, error.status)
            return _status_response(error)
        request.META["CONTENT_LENGTH"] = str(len(body))  # a chunked body comes without one
        return self.get_response(request)

    async def _send_stream(self, pieces: Iterator[bytes], send: Send) -> None:
        loop = asyncio.get_running_loop()
        while (piece := await loop.run_in_executor(self._pool, next, pieces, None)) is not None:
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})

    async def _send_watch(self, response: WatchResponse, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.body", "body": b"", "more_body": True})  # flushes the headers
        hung_up = asyncio.ensure_future(receive())
        hung_up.add_done_callback(lambda _: response.watcher.end())
        try:
            async with contextlib.aclosing(response.lines(self._hub)) as stream:
                async for lines in stream:
                    await send({"type": "http.response.body", "body": lines, "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            hung_up.cancel()


async def _read_body(receive: Receive) -> bytes | None:
    """None if the client has gone. A body past the limit is cut short, still past it, for the view to refuse."""
    pieces, size = [], 0
    while size <= _DRAINED_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        piece = message.get("body", b"")
        if size <= limits.BODY_BYTES:
            pieces.append(piece)
        size += len(piece)
        if not message.get("more_body"):
            break
    return b"".join(pieces)


async def _within_timeout(answer: Awaitable[HttpResponseBase], scope: Message) -> HttpResponseBase:
    """A verb checks its deadline before it commits. This answers on time even while the verb is blocked."""
    try:
        seconds = Parameters(scope["query_string"].decode("latin-1")).timeout()
    except BadRequest:  # for the view to refuse
        seconds = None
    try:
        return await asyncio.wait_for(asyncio.shield(answer), seconds)
    except TimeoutError:
        return _status_response(Timeout.of_request())


def _status_response(error: StatusError) -> HttpResponse:
    return HttpResponse(orjson.dumps(error.status), status=error.code, content_type="application/json")

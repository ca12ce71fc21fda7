"""Takes an application through the ASGI lifespan: ours, or the one that `mount` wraps, which may have its own."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from controlplane.server.handler import Message, Receive, Send

AsgiApplication = Callable[[Message, Receive, Send], Awaitable[None]]


class Lifespan:
    def __init__(self, application: AsgiApplication, scope: Message) -> None:
        self._events: asyncio.Queue[Message] = asyncio.Queue()
        self._replies: asyncio.Queue[Message | None] = asyncio.Queue()  # None once the application has returned
        self._running = asyncio.create_task(self._run(application, scope))

    async def relay(self, event: Message) -> Message:
        """The application's reply to the event, or a success if it takes no part in the lifespan."""
        self._events.put_nowait(event)
        reply = None if self._running.done() else await self._replies.get()
        return reply or {"type": f"{event['type']}.complete"}

    async def _run(self, application: AsgiApplication, scope: Message) -> None:
        with suppress(Exception):  # In ASGI, an application declines the lifespan by raising. Django's does.
            await application(scope, self._events.get, self._replies.put)
        self._replies.put_nowait(None)

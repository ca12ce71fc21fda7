"""The ASGI application: the API for requests, and the embedded controllers for as long as a worker lives."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any

import django

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class Application:
    """Loads Django and the whole API, and starts no thread until its lifespan begins, so it can be forked."""

    def __init__(self) -> None:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "controlplane.settings")
        django.setup(set_prefix=False)

        # These import models, which needs Django to be set up.
        from controlplane import runtime
        from controlplane.api.handler import ApiHandler
        from controlplane.controllers import embedded

        self.api = ApiHandler()
        self.fail_readiness = runtime.shutting_down.set
        self._controllers = embedded

    def __call__(self, scope: Message, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "lifespan":
            return self._lifespan(receive, send)
        return self.api(scope, receive, send)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            self._controllers.start()
        except Exception as error:
            # Unless told so, the server would go on to serve without controllers.
            await send({"type": "lifespan.startup.failed", "message": f"the controllers did not start: {error!r}"})
            raise
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await asyncio.gather(self.api.drain(), asyncio.to_thread(self._controllers.stop))
        await send({"type": "lifespan.shutdown.complete"})

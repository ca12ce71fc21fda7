"""One request's way through the queues: it waits for turns, is charged for them, and stops if its client goes.

A request is queued before it is authenticated, under the caller that its credentials last stood for. If the view
finds another caller, the request starts again in that caller's queue.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, TypeVar

from controlplane.config.keys import Keys
from controlplane.config.options import Config
from controlplane.metrics.recording import Metrics
from controlplane.server import flows
from controlplane.server.flows import Caller, Level, RecentCallers
from controlplane.server.queues import Queue, Queues, Turn, overloaded
from controlplane.server.slow_requests import SlowRequests
from resources.concurrency import slots
from resources.machinery.errors import Timeout
from resources.registry.context import Context

T = TypeVar("T")
Receive = Callable[[], Awaitable[dict[str, Any]]]

_LISTEN_AFTER_SECONDS = 0.05  # Most requests are over by then, and listening for a hang-up costs a task.
_NEVER_SLOW = (Level.PROBES, Level.LEASES)  # These are not refused for others' slow requests.


class _WrongQueue(BaseException):
    """Unwinds the view. It is no Exception, so that nothing on the way takes it for a failure."""


class FlowControl:
    """What the tickets of one process share."""

    def __init__(self, metrics: Metrics, keys: Keys, config: Config) -> None:
        self.metrics, self.queues, self.config = metrics, Queues(metrics), config
        self.callers = RecentCallers(keys)
        self.turns = 0  # running or waiting
        self._slow = {is_administrators: SlowRequests() for is_administrators in (False, True)}
        named_by = config.requestheader_username_headers if config.requestheader_allowed_addresses else ()
        self.credential_headers = (*flows.CREDENTIAL_HEADERS, *(name.lower().encode() for name in named_by))

    def slow(self, caller: Caller) -> SlowRequests:
        """Administrators are counted apart, so that nobody else's slow requests can keep them out."""
        return self._slow[caller == flows.ADMINISTRATORS]


class Ticket(Executor):
    """It is the request's executor too, so that work on any thread is charged, and can report a slow wait."""

    def __init__(
        self, control: FlowControl, scope: dict[str, Any], receive: Receive, pool: Executor, is_probe: bool
    ) -> None:
        self._control, self._scope, self._receive, self._pool = control, scope, receive, pool
        self._loop, self._is_probe = asyncio.get_running_loop(), is_probe
        self._fingerprint = flows.fingerprint_of(scope, control.credential_headers)
        self.caller: Caller = control.callers.guess(self._fingerprint)
        self._may_move = not is_probe
        self._queue: Queue
        self._turn: Turn | None = None
        self._slot: slots.Slot
        self._slow_as: Caller | None = None  # while it counts as slow, during which its caller may change
        self._context: Context | None = None
        self._size = 0
        self._is_held = self._is_replying = self.is_abandoned = False
        self._seconds = 0.0  # of processor time, in this turn
        self._clock: Callable[[], float] | None = None  # of the thread that works for it
        self._progress: tuple[float, float] | None = None  # at the last check
        self._timer: asyncio.TimerHandle | None = None
        self._listener: asyncio.Task[None] | None = None

    async def answer(self, size: int, respond: Callable[[], Awaitable[T]]) -> T:
        """Wait for the request's first turn, and take it. Raises a StatusError if it gets none."""
        self._size, self._scope["on_identified"] = size, self._on_identified
        self._timer = self._loop.call_later(_LISTEN_AFTER_SECONDS, self.hang_up)
        try:
            self._enter()
            try:
                return await self._take_turn(respond, resumes=False)
            except _WrongQueue:
                self._control.callers.remember(self._fingerprint, self.caller)
            self._release()
            self._enter()
            return await self._take_turn(respond, resumes=False)
        finally:
            del self._scope["on_identified"]

    async def resume(self, work: Callable[..., T], *arguments: Any) -> T:
        """Make one more piece of the reply, on a thread."""
        return await self._take_turn(partial(self._loop.run_in_executor, self, work, *arguments), resumes=True)

    def note_long_reply(self) -> None:
        if self._is_held and not self._is_replying:
            self._is_replying = True
            self._queue.replies += 1

    def note_unauthenticated(self) -> None:
        self._control.callers.remember(self._fingerprint, flows.stranger(self._scope, self._control.config))

    def hang_up(self) -> asyncio.Task[None]:
        """Ends when the client has gone."""
        self._listener = self._listener or self._loop.create_task(self._listen())
        return self._listener

    def abandon(self) -> None:
        """Nobody wants the reply any more."""
        self.is_abandoned = True
        if self._context:
            self._context.is_abandoned = True
        if turn := self._turn:
            turn.queue.level.reject(turn, "cancelled", Timeout.of_request())

    def leave_queue(self) -> None:
        """It goes on listening. Once a `receive` has been cancelled, granian may report a hang-up that never was."""
        self._context = None
        self._release()

    def leave(self) -> None:
        for pending in (self._timer, self._listener):
            if pending:
                pending.cancel()
        self._timer = self._listener = None
        self.leave_queue()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._pool.submit(self._run_on_thread, partial(fn, *args, **kwargs))

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        token = slots.held.set((*slots.held.get(), self._slot))
        try:
            return work(*arguments)
        finally:
            slots.held.reset(token)

    def charge(self, seconds: float) -> None:
        self._seconds += seconds

    def _run_on_thread(self, work: Callable[[], T]) -> T:
        began, self._clock = time.thread_time(), slots.thread_clock()
        try:
            return self.run(work)
        finally:
            self._clock = None
            self.charge(time.thread_time() - began)

    def _enter(self) -> None:
        control, scope, size = self._control, self._scope, self._size
        queue = control.queues.of(self.caller, Level.PROBES if self._is_probe else flows.level_of(scope, size))
        if not queue.has_room(size):
            reason = "queue-full"
        elif (
            (slow := control.slow(self.caller)).count
            and queue.level.name not in _NEVER_SLOW
            and slow.excludes(scope, size)
        ):
            reason = "slow-requests"
        else:
            self._queue, self._is_held = queue, True
            queue.hold(+1, size)
            return
        control.metrics.rejected(queue.level.name, reason)
        raise overloaded()

    def _release(self) -> None:
        if caller := self._slow_as:
            self._slow_as = None
            self._control.slow(caller).remove(caller, self._scope, self._size)
        if self._is_held:
            self._is_held = False
            self._queue.hold(-1, self._size)
        if self._is_replying:
            self._is_replying = False
            self._queue.replies -= 1
            self._queue.level.dispatch()

    async def _take_turn(self, work: Callable[[], Awaitable[T]], resumes: bool) -> T:
        if self.is_abandoned:
            raise Timeout.of_request()
        queue = self._queue
        turn = self._turn = Turn(queue, self._check_progress)
        self._slot = slots.Slot(partial(self._loop.call_soon_threadsafe, self._step_aside, turn))  # type: ignore[arg-type]
        self._seconds, self._progress = 0.0, None
        self._control.turns += 1
        queue.level.ask(turn, resumes)
        try:
            if turn.granted:
                await turn.granted
            return await work()
        finally:
            self._control.turns -= 1
            self._turn = None
            del self._slot
            if self._seconds:
                queue.charge(self._seconds)
            queue.level.end(turn)

    def _on_identified(self, context: Context) -> None:
        """On whichever thread runs the view, which has done nothing yet but authenticate."""
        self._context, context.is_abandoned = context, self.is_abandoned
        if self._may_move and (caller := flows.caller_of(context, self._scope, self._control.config)) != self.caller:
            self.caller, self._may_move = caller, False
            raise _WrongQueue

    def _check_progress(self) -> None:
        """A turn that has used no processor time since the last check is waiting for something, such as a plugin."""
        clock = self._clock
        progress = (self._seconds, clock() if clock else 0.0)
        if progress == self._progress and self._seconds + progress[1] and self._turn:
            self._step_aside(self._turn)
        self._progress = progress

    def _step_aside(self, turn: Turn) -> None:
        if turn is not self._turn or not turn.seats or self._is_probe or self._slow_as:
            return
        if self._control.slow(caller := self.caller).add(caller, self._scope, self._size):
            self._release()
            self._slow_as = caller
            turn.queue.level.end(turn)

    async def _listen(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.abandon()

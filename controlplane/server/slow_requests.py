"""Bounds the requests that have given up their seats to wait for something slow, such as a webhook.

While the limit is reached, only requests with the same method, resource and namespace as a slow one are refused.
One caller may use only a part of it. Its further requests keep their seats, so its own backlog waits in its queue.
"""

from collections import Counter

from controlplane.audit.events import Scope
from controlplane.server.flows import ADMINISTRATORS, SMALL_BODY_BYTES, Caller, targets_of
from controlplane.server.queues import MOST_BYTES

MOST_SLOW = 256
CALLER_SLOW = 64


class SlowRequests:
    def __init__(self) -> None:
        self.count = self._size = 0
        self._targets: Counter[tuple[str, ...]] = Counter()
        self._callers: Counter[Caller] = Counter()

    def excludes(self, scope: Scope, size: int) -> bool:
        """A like request is refused in the same namespace at the limit, and in every namespace at twice the limit."""
        return any(
            not self._fits(size, factor) and target in self._targets
            for factor, target in enumerate(targets_of(scope), 1)
        )

    def add(self, caller: Caller, scope: Scope, size: int) -> bool:
        """Requests that were admitted before the limit was reached may exceed it, up to four times."""
        has_share = caller == ADMINISTRATORS or self._callers[caller] < CALLER_SLOW
        if fits := has_share and self._fits(size, factor=4):
            self._callers[caller] += 1
            self.count += 1
            self._size += size
            self._targets.update(targets_of(scope))
        return fits

    def remove(self, caller: Caller, scope: Scope, size: int) -> None:
        self._callers -= Counter([caller])
        self.count -= 1
        self._size -= size
        self._targets -= Counter(targets_of(scope))

    def _fits(self, size: int, factor: int) -> bool:
        return self.count < MOST_SLOW * factor and (
            size <= SMALL_BODY_BYTES or self._size + size <= MOST_BYTES * factor
        )

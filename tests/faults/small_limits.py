"""An extension that shrinks limits, so that a few connections reach them."""

from controlplane.server import queues, slow_requests

slow_requests.MOST_SLOW = 4
queues.MOST_WAITING = 3
PLUGINS = []

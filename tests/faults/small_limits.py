"""An extension that shrinks a limit, so that a few connections reach it."""

from controlplane.server import slow_requests

slow_requests.MOST_SLOW = 4
PLUGINS = []

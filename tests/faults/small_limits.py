"""An extension that shrinks a limit, so that a few connections reach it."""

from controlplane.server import in_flight

in_flight.MOST_SLOW = 4
PLUGINS = []

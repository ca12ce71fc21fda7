"""An extension that shrinks a limit, so that a few connections reach it."""

from controlplane.api import rooms

rooms.MOST_HELD_UP = 4
PLUGINS = []

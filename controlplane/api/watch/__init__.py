"""Watches. The viewset only authorizes one: it then lives on the event loop, and holds no thread."""

from controlplane.api.watch.stream import WatchResponse, open_watch

__all__ = ["WatchResponse", "open_watch"]

"""What the server counts about itself, for Prometheus."""

from controlplane.metrics.recording import queue_depth, reconcile_errors, request, watchers

__all__ = ["queue_depth", "reconcile_errors", "request", "watchers"]

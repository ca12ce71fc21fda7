"""What the server counts about itself, for Prometheus."""

from controlplane.metrics.recording import Metrics

__all__ = ["Metrics"]

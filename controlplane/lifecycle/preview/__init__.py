"""What a delete or a drain would do. Nothing here writes."""

from controlplane.lifecycle.preview.deletion import preview
from controlplane.lifecycle.preview.drain import preview_drain

__all__ = ["preview", "preview_drain"]

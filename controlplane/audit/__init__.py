"""The record of who did what: `audit.k8s.io/v1` events at the Metadata level, one JSON line each."""

from controlplane.audit.events import record_change, recorded

__all__ = ["record_change", "recorded"]

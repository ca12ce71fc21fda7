"""Holds pods to the Pod Security Standard that their namespace's labels name."""

from admission.plugins.pod_security.plugin import PodSecurity

__all__ = ["PodSecurity"]

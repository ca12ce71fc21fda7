"""Words the hints in error messages for the way in which the user runs our commands."""

import re

from django.conf import settings

_COMMAND = re.compile(r"`controlplane (?=serve|worker|encryption|user|token|backup|load|definitions|migrate)")


def for_project(message: str) -> str:
    """A hint names a command as `controlplane NAME`, which a host project runs as `manage.py NAME`."""
    if settings.configured and not getattr(settings, "CONTROLPLANE_STANDALONE", False):
        return _COMMAND.sub("`manage.py ", message)
    return message

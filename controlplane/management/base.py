"""What the project's own commands share."""

import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand

from controlplane.version import VERSION_LINE


class PlainCommand(BaseCommand):
    """Without Django's system checks, which the tests run, and with Django's general flags kept out of the help."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def get_version(self) -> str:
        return VERSION_LINE

    def run_from_argv(self, argv: list[str]) -> None:
        """A mistake in the setup gets one line, where Django would print a traceback."""
        try:
            super().run_from_argv(argv)
        except ImproperlyConfigured as error:
            sys.exit(f"error: {with_command_names(str(error))}")


def with_command_names(message: str) -> str:
    """A hint names a command as `controlplane NAME`, which a project runs as `manage.py NAME`."""
    if settings.configured and not getattr(settings, "CONTROLPLANE_STANDALONE", False):
        return message.replace("`controlplane ", "`manage.py ")
    return message

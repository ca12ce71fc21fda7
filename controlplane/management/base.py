"""What the project's own commands share."""

import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand

from controlplane.config import hints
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
            sys.exit(f"error: {hints.for_project(str(error))}")

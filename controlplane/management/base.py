"""What the project's own commands share."""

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

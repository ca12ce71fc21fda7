"""The `controlplane` command: Django's management commands, with this project's settings."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, load_command_class

from controlplane.server import configuration, folder


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "controlplane.settings")
    try:
        match sys.argv[1:2]:
            case ["serve" | "worker" | "encryption" | "user" | "token" | "backup" | "load" | "openapi" as name]:
                # Django's own dispatch would read the settings first. These decide them, or need none.
                load_command_class("controlplane", name).run_from_argv(sys.argv)
            case ["migrate"]:
                with folder.occupied(configuration.data_dir()):
                    execute_from_command_line(sys.argv)
            case _:
                execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

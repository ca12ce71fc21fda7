"""The `controlplane` command: the commands that talk to a server, and Django's with this project's settings."""

import os
import sys

_REMOTE = ("why", "preview", "history", "restore", "apply", "find")


def main() -> None:
    try:
        if sys.argv[1:2] and sys.argv[1] in _REMOTE:
            from controlplane.remote import commands

            sys.exit(commands.main(sys.argv[1], sys.argv[2:]))
        _manage()
    except KeyboardInterrupt:
        sys.exit(130)


def _manage() -> None:
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, load_command_class

    from controlplane.server import configuration, folder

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

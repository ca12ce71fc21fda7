"""The base of the commands that work on a data folder, whether or not a server is running on it."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import django
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from controlplane.config.options import Config
from controlplane.config.variables import Variable
from controlplane.management.base import PlainCommand
from resources.machinery.errors import StatusError

ACTOR = "system:command-line"  # in the audit log


class FolderCommand(PlainCommand):
    """`--data-dir` decides the settings, so an action imports what needs Django's models only as it runs."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        self._actions = parser.add_subparsers(metavar="ACTION", required=True)
        self.add_actions()

    def add_actions(self) -> None:
        raise NotImplementedError

    def action(self, name: str, run: Callable[[Namespace], None], text: str) -> ArgumentParser:
        parser: ArgumentParser = self._actions.add_parser(name, help=text, description=text)
        self.add_folder_arguments(parser)
        parser.set_defaults(run=run)
        return parser

    def add_folder_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--data-dir", metavar="DIR", help="the server's data folder (default: ./.controlplane)")
        parser.add_argument("--keys-dir", metavar="DIR", help="the server's keys folder (default: the data folder)")

    def handle(self, *args: str, **options: Any) -> None:
        if options["data_dir"] is not None:
            os.environ[Variable.DATA_DIR] = options["data_dir"]
        if options.get("keys_dir") is not None:
            os.environ[Variable.KEYS_DIR] = options["keys_dir"]
        config = Config.from_settings()
        folder, keys = config.data_dir, config.keys_dir
        # An action that binds the keys to a store is the way out for a folder that others refuse.
        binds = options.get("binds_keys", False)
        if config.standalone:
            os.umask(0o077)
        try:
            if config.standalone and not binds and not (keys / "admin.token").exists():
                raise ImproperlyConfigured(
                    f"no server has run on {keys}; start one, or name its folder with --data-dir or --keys-dir"
                )
            if not apps.ready:  # Under `call_command`, setting up again would reset the project's logging.
                django.setup(set_prefix=False)
            from controlplane import project
            from controlplane.database import preparation

            self.plane = project.plane()
            if binds:
                preparation.check_usable(self.plane)
            else:
                preparation.check(self.plane)
                if not config.standalone:
                    preparation.require_migrated(self.plane)
                    if not self.key_file.exists():  # No server has run yet, so this makes the keys and first objects.
                        self.plane.start()
            options["run"](Namespace(**options))
        except StatusError as error:
            raise ImproperlyConfigured(error.message) from None
        except (DatabaseError, OSError) as error:
            raise ImproperlyConfigured(f"cannot use the data folder {folder}: {error}") from None

    @property
    def key_file(self) -> Path:
        return self.plane.store.keyring.file

    def report_binding(self, left: str | None) -> None:
        if left:
            self.stdout.write(f"The keys no longer belong to {left}, which is refused from now on.")

    def write_table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [headings, *rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            self.stdout.write("   ".join(map(str.ljust, line, widths)).rstrip())

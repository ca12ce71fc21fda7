"""`controlplane backup`: a copy of the store in one file."""

import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from controlplane.management.folder_command import FolderCommand


class Command(FolderCommand):
    help = "Write a consistent copy of the store to FILE. The server may go on serving."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        self.add_folder_arguments(parser)
        parser.set_defaults(run=self._save)

    def _save(self, options: Namespace) -> None:
        from controlplane.backup import saving

        path: Path = options.file
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # `nohup` has chosen to ignore SIGHUP.
                signal.signal(number, lambda received, _: sys.exit(128 + received))  # Exiting removes the draft.
        try:
            if path.exists() and not path.is_file():
                raise ImproperlyConfigured(f"{path} is not a regular file; name a file to write")
            if path.resolve().parent in (self.plane.config.data_dir.resolve(), self.plane.config.keys_dir.resolve()):
                raise ImproperlyConfigured(f"{path} is among the server's own files; write the backup elsewhere")
            summary = saving.save(self.plane, path)
        except OSError as error:
            raise ImproperlyConfigured(f"cannot write {path}: {error.strerror}") from None
        self.stdout.write(f"Wrote {summary.rows} rows to {path}. It covers the apps {', '.join(summary.apps)}.")
        if not self.plane.config.standalone:
            self.stdout.write("It holds no users and no tokens. Back those up with the project's own tables.")
        if summary.keys:
            names = ", ".join(sorted(summary.keys))
            self.stdout.write(
                f"Its Secrets are encrypted under {names}. To load it you need {self.key_file} as it is now."
            )

"""`controlplane load`: fills an empty store from a backup."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from controlplane.management.folder_command import FolderCommand


class Command(FolderCommand):
    help = "Fill an empty store, on SQLite or PostgreSQL, from a FILE that `backup` wrote."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        self.add_folder_arguments(parser)
        parser.set_defaults(run=self._load, binds_keys=True)

    def _load(self, options: Namespace) -> None:
        from controlplane.backup import archive, loading

        path: Path = options.file
        try:
            with path.open("rb") as file:
                backup = archive.Reader(path, file)
                with _progress(backup.summary.rows) as advance:
                    loaded = loading.load(self.plane, backup, advance)
        except OSError as error:
            raise ImproperlyConfigured(f"cannot read {path}: {error.strerror or error}") from None
        except DatabaseError as error:
            reason = str(error).partition("\n")[0]  # the rest may quote a row
            raise ImproperlyConfigured(f"cannot load into the database: {reason}") from None
        self.stdout.write(f"Loaded {loaded.rows} rows from {path}. Serve it with the same database and folders.")
        self.stdout.write(f"It covered the apps {', '.join(loaded.apps)}.")
        if left_out := [app for app in backup.summary.apps if app not in loaded.apps]:
            self.stdout.write(f"It left out the backup's tokens, and its apps {', '.join(left_out)}.")
        if not self.plane.config.standalone:
            self.stdout.write("The project's own users and their tokens are as they were.")
        self.report_binding(loaded.earlier_store)


@contextmanager
def _progress(rows: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Loading", total=rows)
        yield lambda count: bar.advance(task, count)

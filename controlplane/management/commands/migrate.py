"""`controlplane migrate`: Django's command, which first refuses a database that is unfit, or not that of the keys."""

from typing import Any

from django.core.management.commands import migrate

from controlplane.server import database


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        database.check()
        super().handle(*args, **options)

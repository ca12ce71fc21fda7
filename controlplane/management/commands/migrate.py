"""`controlplane migrate`: Django's command, which first refuses a database that cannot hold the store."""

from typing import Any

from django.core.management.commands import migrate

from controlplane.server import database


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        database.check_usable()
        super().handle(*args, **options)

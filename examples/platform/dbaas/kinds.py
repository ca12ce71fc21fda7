import secrets
from base64 import b64decode, b64encode
from datetime import UTC, datetime
from typing import Annotated, Self

from django.conf import settings
from pydantic import Field

from controlplane import extensions
from controlplane.extensions import Column, Context, Model, Resource, Status
from dbaas import postgres
from dbaas.models import STORAGE, Team

SECRETS = extensions.GroupVersionResource("", "v1", "secrets")
ROTATED = "db.example.com/rotated-at"


class DatabaseSpec(Model):
    storage_gb: Annotated[int, Column("Storage")] = Field(1, gt=0, le=500, title="Storage (GB)")
    """How much of your team's quota to set aside for it."""
    connections: int = Field(20, gt=0, le=100, title="Connections", description="How many may be open at once.")


class DatabaseStatus(Status):
    secret_name: Annotated[str | None, Column("Secret")] = Field(None, title="Secret", description="Holds the login.")
    last_backup: str | None = Field(None, title="Last backup", description="Its file, in the folder of backups.")


class Database(Resource, group="db.example.com", version="v1", short_names=["db"]):
    """A PostgreSQL database for your team."""

    spec: DatabaseSpec = DatabaseSpec()
    status: DatabaseStatus

    @property
    def sql_name(self) -> str:
        return f"db_{self.metadata.uid.replace('-', '')}"  # No other object, past or present, has this uid.

    def usage(self) -> dict[str, int]:
        return {STORAGE: self.spec.storage_gb}


class AlphaSpec(Model):
    size: int = Field(1, gt=0, le=500, title="Size (GB)", description="In v1 this is storageGb.")
    clients: int = Field(20, gt=0, le=100, title="Clients", description="In v1 this is connections.")


class AlphaDatabase(Resource, hub=Database, version="v1alpha1"):
    spec: AlphaSpec = AlphaSpec()
    status: DatabaseStatus

    def to_hub(self) -> Database:
        return Database(spec=DatabaseSpec(storage_gb=self.spec.size, connections=self.spec.clients))

    @classmethod
    def from_hub(cls, hub: Database) -> Self:
        return cls(spec=AlphaSpec(size=hub.spec.storage_gb, clients=hub.spec.connections))


@Database.reconciler(concurrency=8)
def provision(database: Database, context: Context) -> None:
    name, rotated = database.metadata.name, database.metadata.annotations.get(ROTATED, "never")
    secret = context.client.get_or_none(SECRETS, name)
    kept = secret and secret["metadata"].get("annotations", {}).get(ROTATED) == rotated and secret.get("data")
    password = b64decode((kept or {}).get("password", "")).decode() or secrets.token_urlsafe(24)
    login = postgres.address() | {"dbname": database.sql_name, "user": database.sql_name, "password": password}
    data = {key: b64encode(value.encode()).decode() for key, value in login.items()}
    metadata = {"name": name, "annotations": {ROTATED: rotated}}
    context.own({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
    postgres.ensure(database.sql_name, password, database.spec.connections)  # last, so a crash loses no password
    database.status.secret_name = name


@Database.finalizer
def drop(database: Database, context: Context) -> None:
    postgres.drop(database.sql_name)


@Database.action
@Database.schedule("0 3 * * *")
def back_up(database: Database, context: Context) -> None:
    """Write a backup now. One is also written every night."""
    file = f"{database.key}/{context.scheduled_time or datetime.now(UTC):%Y%m%dT%H%M%S.%f}.dump"
    postgres.dump(database.sql_name, settings.DBAAS_BACKUP_DIR / file)
    database.status.last_backup = file


@Database.action
def rotate(database: Database, context: Context) -> None:
    """Replace the password. Clients that are connected stay connected."""
    context.client.patch(Database, database.key, {"metadata": {"annotations": {ROTATED: str(datetime.now(UTC))}}})


class OnlyTeams(extensions.ValidatingPlugin):
    operations = {extensions.Operation.CREATE}
    resources = {Database.resource}

    def validate(self, attributes: extensions.Attributes) -> None:
        if not Team.objects.filter(slug=attributes.namespace).exists():
            raise extensions.Forbidden(f"the namespace {attributes.namespace} belongs to no team")


PLUGINS = [OnlyTeams]

"""The demo's catalogue. Its reconcilers only pretend: nothing is made outside the server."""

import secrets
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import Field

from controlplane.extensions import Column, Context, GroupVersionResource, Immutable, Model, Resource, Status

_SECRETS = GroupVersionResource("", "v1", "secrets")
_STARTING = timedelta(seconds=4)  # long enough to watch a database become ready


class Backup(Model):
    enabled: bool = Field(True, title="Every night")
    keep_days: int = Field(7, ge=1, title="Days to keep each copy")


class DatabaseSpec(Model):
    engine: Annotated[Literal["postgres", "mysql", "redis"], Immutable, Column("Engine")] = Field(title="Engine")
    """The database server to run."""
    replicas: Annotated[int, Column("Replicas")] = Field(1, ge=1, le=7, title="Replicas")
    """Three or more survive the loss of a node."""
    storage_gb: Annotated[int, Column("Storage")] = Field(10, gt=0, le=500, title="Storage (GB)")
    """The disk of each replica."""
    readers: list[str] = Field([], title="Readers")
    """The teams that may read it."""
    backup: Backup = Field(Backup(), title="Backups")


class DatabaseStatus(Status):
    host: str | None = Field(None, title="Host")
    secret_name: str | None = Field(None, title="Secret", description="Holds the login.")


class Database(Resource, group="example.com", version="v1", short_names=["db"]):
    """A managed PostgreSQL, MySQL or Redis for your team, with nightly backups."""

    spec: DatabaseSpec
    status: DatabaseStatus


@Database.reconciler
def provision(database: Database, context: Context) -> float | None:
    name, created = database.metadata.name, database.metadata.creation_timestamp
    if created and (left := created + _STARTING - datetime.now(UTC)) > timedelta():
        database.status.set_condition("Ready", False, "Starting", "Its replicas are starting.")
        return left.total_seconds()
    host = f"{name}.{database.metadata.namespace}.db.example.com"
    kept = (context.client.get_or_none(_SECRETS, name) or {}).get("data", {})
    data = {"host": _encoded(host), "user": _encoded(name), "password": kept.get("password") or _new_password()}
    context.own({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data})
    database.status.host, database.status.secret_name = host, name
    database.status.set_condition("Ready", True, "Provisioned", "It accepts connections.")
    return None


@Database.action
def rotate(database: Database, context: Context) -> None:
    """Replace the password."""
    context.client.patch(_SECRETS, database.metadata.name, {"data": {"password": _new_password()}})


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()


def _new_password() -> str:
    return _encoded(secrets.token_urlsafe(18))


class BucketSpec(Model):
    region: Annotated[Literal["eu", "us"], Immutable, Column("Region")] = Field("eu", title="Region")
    public: Annotated[bool, Column("Public")] = Field(False, title="Public")
    """Whether anyone may read its files."""


class BucketStatus(Status):
    url: str | None = Field(None, title="Address")


class Bucket(Resource, group="example.com", version="v1"):
    """Storage for files of any size, such as pictures, exports and logs."""

    spec: BucketSpec = BucketSpec()
    status: BucketStatus


@Bucket.reconciler
def publish(bucket: Bucket, context: Context) -> None:
    bucket.status.url = f"https://{bucket.spec.region}.files.example.com/{bucket.key}"

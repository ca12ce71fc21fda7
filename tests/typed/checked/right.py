"""User code in which a type checker must find nothing."""

from typing import Annotated, Literal, assert_type

from pydantic import Field

from controlplane.extensions import Column, Context, Immutable, Model, Object, Resource, Status, TerminalError
from controlplane.testing import ControlPlane


class DatabaseSpec(Model):
    storage_gb: Annotated[int, Column("Storage")] = Field(1, gt=0, le=500, title="Storage (GB)")
    tier: Annotated[Literal["dev", "prod"], Immutable] = "dev"
    extensions: list[Literal["pg_trgm", "citext"]] = []


class DatabaseStatus(Status):
    host: str | None = None


class Database(Resource, group="db.example.com", version="v1"):
    spec: DatabaseSpec
    status: DatabaseStatus

    def usage(self) -> dict[str, int]:
        return {"db.example.com/storage-gb": self.spec.storage_gb}


@Database.reconciler(concurrency=8)
def provision(database: Database, context: Context) -> None:
    if not database.metadata.namespace:
        raise TerminalError("this namespace belongs to no team")
    database.status.host = "db-1"
    assert_type(context.own({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}), Object)
    assert_type(context.own(Database(name="replica", spec=DatabaseSpec())), Database)
    context.event("Provisioned", "The database accepts connections")


@Database.finalizer
def drop(database: Database, context: Context) -> None:
    assert_type(context.client.get(Database, database.key), Database)
    assert_type(context.client.get_or_none(Database, "orders"), Database | None)
    assert_type(context.client.list(Database, labels={"team": "a"}), list[Database])
    assert_type(context.client.update(database), Database)


@Database.schedule("0 3 * * *")
def back_up(database: Database, context: Context) -> None:
    rotate(database, context, reason="nightly")


@Database.action
def rotate(database: Database, context: Context, reason: str = "") -> None:
    provision(database, context)


def becomes_ready(controlplane: ControlPlane) -> None:
    assert_type(controlplane.client.create(Database(name="orders", spec=DatabaseSpec(storage_gb=5))), Database)
    controlplane.settle()

    assert_type(controlplane.client.get(Database, "orders").status.host, str | None)
    assert_type(controlplane.client.list(Database), list[Database])

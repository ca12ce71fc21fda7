"""User code in which a type checker must report each marked line, and no other."""

from controlplane.extensions import Context
from controlplane.testing import ControlPlane
from tests.typed.checked.right import Database, DatabaseSpec, rotate


@Database.reconciler  # wrong
def without_context(database: Database) -> None: ...


@Database.finalizer  # wrong
def of_another_class(database: DatabaseSpec, context: Context) -> None: ...


@Database.schedule("0 3 * * *")  # wrong
def with_a_result(database: Database, context: Context) -> str:
    return ""


def mistakes(database: Database, context: Context, controlplane: ControlPlane) -> None:
    DatabaseSpec(storage_gb="5")  # wrong
    DatabaseSpec(storage=5)  # wrong
    DatabaseSpec(tier="staging")  # wrong
    Database(name=5, spec=DatabaseSpec())  # wrong
    database.status.host = 5  # wrong
    rotate(database, context, reason=5)  # wrong
    context.client.get(Database, "orders").spec.storage = 5  # wrong
    controlplane.client.get(Database, "orders").status.hots = ""  # wrong

"""Renames the tables of release 0.1.0. A process of that release fails from then on, since it finds none of them."""

from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

# In the order in which a commit locks them, so that a writer of 0.1.0 either finishes first or finds no table.
TABLES = {"counter": "counter", "currentobject": "objects", "indexterm": "terms", "logentry": "log"}
INDEXES = [
    ("currentobject", "objects_by_namespace", "controlplane_by_namespace"),
    ("currentobject", "objects_terminating", "controlplane_terminating"),
    ("indexterm", "terms_of_object", "controlplane_terms_of_object"),
    ("logentry", "log_by_resource", "controlplane_log_by_resource"),
    ("logentry", "log_of_removals", "controlplane_log_of_removals"),
    ("logentry", "log_by_cause", "controlplane_log_by_cause"),
    ("logentry", "log_of_deletions", "controlplane_log_of_deletions"),
    ("logentry", "removals_in_order", "controlplane_removals_in_order"),
    ("logentry", "removals_by_path", "controlplane_removals_by_path"),
]


def finish_on_postgresql(apps: StateApps, editor: BaseDatabaseSchemaEditor) -> None:
    """A primary key has a name of its own there, and release 0.1.0 made `keys_folder` without a migration."""
    if editor.connection.vendor != "postgresql":
        return
    for table in TABLES.values():
        editor.execute(f"ALTER INDEX IF EXISTS {table}_pkey RENAME TO controlplane_{table}_pkey")
    if "keys_folder" in editor.connection.introspection.table_names():
        editor.execute("INSERT INTO controlplane_keys_folder (id) SELECT id FROM keys_folder")
        editor.execute("DROP TABLE keys_folder")


class Migration(migrations.Migration):
    dependencies = [("resources", "0002_terms_of_object")]

    operations = [
        *(migrations.AlterModelTable(model, f"controlplane_{table}") for model, table in TABLES.items()),
        *(migrations.RenameIndex(model, old_name=old, new_name=new) for model, old, new in INDEXES),
        migrations.RenameField("counter", "watch_mark", "compacted_revision"),
        migrations.RenameField("counter", "mirrored", "cache_generation"),
        migrations.CreateModel(
            name="KeysFolder",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("location", models.TextField(db_default="")),
                ("binding", models.TextField(db_default="")),
            ],
            options={"db_table": "controlplane_keys_folder"},
        ),
        migrations.RunPython(finish_on_postgresql),
    ]

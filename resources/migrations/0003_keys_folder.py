from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def create_or_extend(apps: StateApps, editor: BaseDatabaseSchemaEditor) -> None:
    """Release 0.1.0 made this table itself on PostgreSQL, with only its `id`."""
    model = apps.get_model("resources", "KeysFolder")
    if model._meta.db_table not in editor.connection.introspection.table_names():
        editor.create_model(model)
        return
    for name in ("location", "binding"):
        editor.add_field(model, model._meta.get_field(name))


def drop(apps: StateApps, editor: BaseDatabaseSchemaEditor) -> None:
    editor.delete_model(apps.get_model("resources", "KeysFolder"))


class Migration(migrations.Migration):
    dependencies = [
        ("resources", "0002_terms_of_object"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="KeysFolder",
                    fields=[
                        ("id", models.TextField(primary_key=True, serialize=False)),
                        ("location", models.TextField(db_default="")),
                        ("binding", models.TextField(db_default="")),
                    ],
                    options={"db_table": "keys_folder"},
                ),
            ]
        ),
        migrations.RunPython(create_or_extend, drop),
    ]

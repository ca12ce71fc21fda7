"""Makes a new database's tables under their present names, since a host project may be using the earlier ones."""

from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

import resources.models


def start_counter(apps: StateApps, editor: BaseDatabaseSchemaEditor) -> None:
    # At 1, because the resourceVersion "0" means "any".
    apps.get_model("resources", "Counter").objects.using(editor.connection.alias).create(
        id=1, revision=1, compacted_revision=0, cache_generation=0
    )


class Migration(migrations.Migration):
    initial = True

    replaces = [
        ("resources", "0001_initial"),
        ("resources", "0002_terms_of_object"),
        ("resources", "0003_prefixed_tables"),
    ]

    operations = [
        migrations.CreateModel(
            name="Counter",
            fields=[
                ("id", resources.models.RevisionField(primary_key=True, serialize=False)),
                ("revision", models.BigIntegerField()),
                ("compacted_revision", models.BigIntegerField()),
                ("history_mark", models.BigIntegerField(db_default=0)),
                ("history_bytes", models.BigIntegerField(db_default=0)),
                ("cache_generation", models.BigIntegerField()),
            ],
            options={"db_table": "controlplane_counter"},
        ),
        migrations.CreateModel(
            name="KeysFolder",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("location", models.TextField(db_default="")),
                ("binding", models.TextField(db_default="")),
            ],
            options={"db_table": "controlplane_keys_folder"},
        ),
        migrations.CreateModel(
            name="CurrentObject",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "resource", "path", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("resource", resources.models.BytewiseTextField()),
                ("path", resources.models.BytewiseTextField()),
                ("namespace", resources.models.BytewiseTextField()),
                ("uid", models.TextField()),
                ("revision", models.BigIntegerField()),
                ("terminating", models.BooleanField()),
            ],
            options={
                "db_table": "controlplane_objects",
                "indexes": [
                    models.Index(fields=["namespace", "resource"], name="controlplane_by_namespace"),
                    models.Index(
                        condition=models.Q(("terminating", True)), fields=["resource"], name="controlplane_terminating"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="IndexTerm",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "key",
                        "value",
                        "resource",
                        "path",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", resources.models.BytewiseTextField()),
                ("value", resources.models.BytewiseTextField()),
                ("resource", resources.models.BytewiseTextField()),
                ("path", resources.models.BytewiseTextField()),
            ],
            options={
                "db_table": "controlplane_terms",
                "indexes": [
                    models.Index(
                        models.Func(
                            "resource",
                            models.Value(" "),
                            "path",
                            arg_joiner=" || ",
                            output_field=models.TextField(),
                            template="%(expressions)s",
                        ),
                        name="controlplane_terms_of_object",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="LogEntry",
            fields=[
                ("revision", resources.models.RevisionField(primary_key=True, serialize=False)),
                ("resource", resources.models.BytewiseTextField()),
                ("path", resources.models.BytewiseTextField()),
                ("uid", models.TextField()),
                ("type", models.TextField()),
                ("previous", models.BigIntegerField(null=True)),
                ("time", models.FloatField()),
                ("username", models.TextField()),
                ("request_id", models.TextField()),
                ("cause", models.TextField()),
                ("deletion", models.TextField()),
                ("encoding", models.TextField()),
                ("body", models.BinaryField(null=True)),
            ],
            options={
                "db_table": "controlplane_log",
                "indexes": [
                    models.Index(fields=["resource", "revision"], name="controlplane_log_by_resource"),
                    models.Index(
                        condition=models.Q(("type", "DELETED")), fields=["uid"], name="controlplane_log_of_removals"
                    ),
                    models.Index(fields=["cause", "revision"], name="controlplane_log_by_cause"),
                    models.Index(
                        condition=models.Q(("deletion__gt", "")),
                        fields=["deletion", "revision"],
                        name="controlplane_log_of_deletions",
                    ),
                    models.Index(
                        condition=models.Q(("type", "DELETED")),
                        fields=["revision"],
                        name="controlplane_removals_in_order",
                    ),
                    models.Index(
                        condition=models.Q(("type", "DELETED")),
                        fields=["resource", "path", "revision"],
                        name="controlplane_removals_by_path",
                    ),
                ],
            },
        ),
        migrations.RunPython(start_counter, migrations.RunPython.noop, hints={"model_name": "counter"}),
    ]

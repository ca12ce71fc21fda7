from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import resources.models


def start_counter(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    # At 1, because the resourceVersion "0" means "any".
    apps.get_model("resources", "Counter").objects.using(editor.connection.alias).create(
        id=1, revision=1, watch_mark=0, mirrored=0
    )


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="Counter",
            fields=[
                ("id", resources.models.RevisionField(primary_key=True, serialize=False)),
                ("revision", models.BigIntegerField()),
                ("watch_mark", models.BigIntegerField()),
                ("history_mark", models.BigIntegerField(db_default=0)),
                ("history_bytes", models.BigIntegerField(db_default=0)),
                ("mirrored", models.BigIntegerField()),
            ],
            options={
                "db_table": "counter",
            },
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
                "db_table": "objects",
                "indexes": [
                    models.Index(fields=["namespace", "resource"], name="objects_by_namespace"),
                    models.Index(
                        condition=models.Q(("terminating", True)), fields=["resource"], name="objects_terminating"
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
                "db_table": "terms",
                "indexes": [models.Index(fields=["resource", "path", "key", "value"], name="terms_by_object")],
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
                "db_table": "log",
                "indexes": [
                    models.Index(fields=["resource", "revision"], name="log_by_resource"),
                    models.Index(condition=models.Q(("type", "DELETED")), fields=["uid"], name="log_of_removals"),
                    models.Index(fields=["cause", "revision"], name="log_by_cause"),
                    models.Index(
                        condition=models.Q(("deletion__gt", "")),
                        fields=["deletion", "revision"],
                        name="log_of_deletions",
                    ),
                    models.Index(
                        condition=models.Q(("type", "DELETED")), fields=["revision"], name="removals_in_order"
                    ),
                    models.Index(
                        condition=models.Q(("type", "DELETED")),
                        fields=["resource", "path", "revision"],
                        name="removals_by_path",
                    ),
                ],
            },
        ),
        migrations.RunPython(start_counter, migrations.RunPython.noop),
    ]

"""Makes a new database's tables under their present names, since a host project may be using the earlier ones."""

from typing import Any

from django.conf import settings
from django.db import migrations, models, router


class CreateModelBesideUsers(migrations.CreateModel):
    """A foreign key cannot cross databases, so this table goes where the routers put the users."""

    def allow_migrate_model(self, connection_alias: Any, model: Any) -> bool:
        return router.allow_migrate_model(connection_alias, model._meta.get_field("user").related_model)


class Migration(migrations.Migration):
    initial = True

    replaces = [("controlplane", "0001_initial"), ("controlplane", "0002_restores_and_reports")]

    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.CreateModel(
            name="DispatcherReport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("dispatcher", models.TextField()),
                ("sequence", models.BigIntegerField(default=0)),
                ("fault", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Restore",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("request_id", models.TextField()),
                ("username", models.TextField()),
                ("user", models.JSONField()),
                ("impersonator", models.JSONField(null=True)),
                ("target", models.JSONField()),
                ("removal", models.BigIntegerField()),
                ("chosen", models.BigIntegerField(null=True)),
                ("objects_per_commit", models.PositiveIntegerField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("Planning", "Planning"),
                            ("Running", "Running"),
                            ("Finished", "Finished"),
                            ("Failed", "Failed"),
                        ],
                        default="Planning",
                    ),
                ),
                ("message", models.TextField(default="")),
                ("total", models.BigIntegerField(default=0)),
                ("done", models.BigIntegerField(default=0)),
                ("failed", models.BigIntegerField(default=0)),
                ("waits", models.PositiveIntegerField(default=0)),
                ("summary", models.JSONField(default=dict)),
                ("updated", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="SettleQuestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("asked", models.DateTimeField()),
                ("seconds", models.FloatField()),
                ("answer", models.JSONField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="FailingKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("controller", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("failures", models.PositiveIntegerField()),
                ("last_error", models.TextField()),
                ("next_attempt", models.DateTimeField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("namespace", "name", "controller"), name="controlplane_one_row_per_key"
                    )
                ]
            },
        ),
        migrations.CreateModel(
            name="RestoreItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                (
                    "stage",
                    models.SmallIntegerField(
                        choices=[(0, "Create"), (1, "Retry"), (2, "Limit"), (3, "Link"), (4, "Over")]
                    ),
                ),
                ("resource", models.TextField()),
                ("path", models.TextField()),
                ("revision", models.BigIntegerField()),
                ("uid", models.TextField()),
                ("successor", models.TextField()),
                ("result", models.JSONField(null=True)),
                (
                    "restore",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.DO_NOTHING,
                        related_name="+",
                        to="controlplane.restore",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["restore", "stage", "position"], name="controlplane_items_in_order"),
                    models.Index(fields=["uid", "restore"], name="controlplane_items_by_uid"),
                ]
            },
        ),
        CreateModelBesideUsers(
            name="Token",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("digest", models.TextField(unique=True)),
                ("note", models.TextField(blank=True)),
                ("created", models.DateTimeField()),
                ("expires", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL),
                ),
            ],
        ),
    ]

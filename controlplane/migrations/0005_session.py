from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def end_earlier_sessions(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Each was a token, which a new password would no longer revoke."""
    token = apps.get_model("controlplane", "Token")
    if token._meta.db_table in editor.connection.introspection.table_names():  # It is only beside the users.
        token.objects.using(editor.connection.alias).filter(note="Web admin session").delete()


class Migration(migrations.Migration):
    dependencies = [
        ("controlplane", "0004_sign_in_attempt"),
    ]

    operations = [
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("digest", models.TextField(unique=True)),
                (
                    "way",
                    models.TextField(
                        choices=[
                            ("password", "Session by password"),
                            ("token", "Session by token"),
                            ("link", "Session by link"),
                            ("issuer", "Session by single sign-on"),
                            ("kubeconfig", "Kubeconfig by single sign-on"),
                        ]
                    ),
                ),
                ("username", models.TextField()),
                ("user", models.JSONField()),
                ("proof", models.TextField()),
                ("created", models.DateTimeField()),
                ("expires", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.RunPython(end_earlier_sessions, migrations.RunPython.noop, hints={"model_name": "token"}),
    ]

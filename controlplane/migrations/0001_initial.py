from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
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
            name="Token",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("digest", models.TextField(unique=True)),
                ("note", models.TextField(blank=True)),
                ("created", models.DateTimeField()),
                ("expires", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="tokens", to=settings.AUTH_USER_MODEL),
                ),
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
                    models.UniqueConstraint(fields=("namespace", "name", "controller"), name="one_row_per_key")
                ],
            },
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("controlplane", "0003_submission"),
    ]

    operations = [
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("source", models.TextField()),
                ("is_known_browser", models.BooleanField()),
                ("time", models.FloatField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["name"], name="controlplane_attempts_by_name"),
                    models.Index(fields=["source"], name="controlplane_attempts_by_peer"),
                    models.Index(fields=["time"], name="controlplane_attempts_by_time"),
                ],
            },
        ),
    ]

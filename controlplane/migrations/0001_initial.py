from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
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

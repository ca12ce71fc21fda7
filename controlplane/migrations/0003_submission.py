from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("controlplane", "0001_squashed_0002_restores_and_reports"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("expires", models.DateTimeField(db_index=True)),
                ("outcome", models.TextField(default="")),
            ],
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("controlplane", "0001_initial"),
    ]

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
    ]

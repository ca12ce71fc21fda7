import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "slug",
                    models.CharField(
                        help_text="The name of its namespace.",
                        max_length=63,
                        primary_key=True,
                        serialize=False,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9]([a-z0-9-]*[a-z0-9])?\\Z", "Use lower case, digits and inner hyphens."
                            )
                        ],
                    ),
                ),
                (
                    "storage_gb",
                    models.PositiveIntegerField(
                        default=20, help_text="For all its databases together.", verbose_name="storage (GB)"
                    ),
                ),
            ],
        ),
    ]

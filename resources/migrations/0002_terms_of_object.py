from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("resources", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="indexterm",
            name="terms_by_object",
        ),
        migrations.AddIndex(
            model_name="indexterm",
            index=models.Index(
                models.Func(
                    "resource",
                    models.Value(" "),
                    "path",
                    arg_joiner=" || ",
                    output_field=models.TextField(),
                    template="%(expressions)s",
                ),
                name="terms_of_object",
            ),
        ),
    ]

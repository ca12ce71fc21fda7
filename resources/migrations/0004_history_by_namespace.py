"""The new tables start empty. Compaction charges the history that a store already has, in its usual short steps."""

from django.db import migrations, models

import resources.models


class Migration(migrations.Migration):
    dependencies = [
        ("resources", "0001_squashed_0003_prefixed_tables"),
    ]

    operations = [
        migrations.CreateModel(
            name="PartialDeletion",
            fields=[
                ("deletion", models.TextField(primary_key=True, serialize=False)),
            ],
            options={
                "db_table": "controlplane_partial_deletions",
            },
        ),
        migrations.AddField(
            model_name="counter",
            name="charged_revision",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="counter",
            name="evicted_revision",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.CreateModel(
            name="HistoryCharge",
            fields=[
                ("revision", resources.models.RevisionField(primary_key=True, serialize=False)),
                ("namespace", models.TextField()),
            ],
            options={
                "db_table": "controlplane_history_charges",
                "indexes": [models.Index(fields=["namespace", "revision"], name="controlplane_charges_in_order")],
            },
        ),
        migrations.CreateModel(
            name="HistoryUsage",
            fields=[
                ("namespace", models.TextField(primary_key=True, serialize=False)),
                ("size", models.BigIntegerField()),
                ("evicted_until", models.FloatField(default=0)),
            ],
            options={
                "db_table": "controlplane_history_usage",
                "indexes": [
                    models.Index(fields=["size", "evicted_until"], name="controlplane_usage_by_size"),
                    models.Index(fields=["evicted_until"], name="controlplane_usage_by_eviction"),
                ],
            },
        ),
    ]

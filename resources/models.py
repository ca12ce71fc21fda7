"""The tables. Every kind shares them, and only `resources.storage` reads or writes them.

A body is kept once, in the log row of the write that made it. The current objects point there.
Tables and indexes share a namespace with those of a host project, so each name begins with `controlplane_`.
"""

from typing import TYPE_CHECKING

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

if TYPE_CHECKING:
    _BigInteger = models.BigIntegerField[int, int]
    _Text = models.TextField[str, str]
else:
    _BigInteger, _Text = models.BigIntegerField, models.TextField


class RevisionField(_BigInteger):
    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        # Only a primary key spelt `integer` is SQLite's row id, which needs no index of its own.
        return "integer" if connection.vendor == "sqlite" else super().db_type(connection)


class BytewiseTextField(_Text):
    """Text that sorts by its bytes, as etcd's keys do."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        return 'text COLLATE "C"' if connection.vendor == "postgresql" else super().db_type(connection)


class Counter(models.Model):
    """One row, locked by each commit, so that the order of commits is the order of revisions."""

    id = RevisionField(primary_key=True)
    revision = models.BigIntegerField()
    compacted_revision = models.BigIntegerField()  # the log is complete above it, so watches can start there
    history_mark = models.BigIntegerField(db_default=0)  # what was replaced or removed by this revision is gone
    history_bytes = models.BigIntegerField(db_default=0)  # of the rows that are kept only as history
    charged_revision = models.BigIntegerField(db_default=0)  # history is charged to its namespaces up to it
    evicted_revision = models.BigIntegerField(db_default=0)  # the size cap has dropped nothing above it
    cache_generation = models.BigIntegerField()  # rises with each change to what the processes cache

    class Meta:
        db_table = "controlplane_counter"


class LogEntry(models.Model):
    """One write."""

    revision = RevisionField(primary_key=True)
    resource = BytewiseTextField()
    path = BytewiseTextField()  # `namespace/name`, or the name alone
    uid = models.TextField()
    type = models.TextField()  # ADDED, MODIFIED or DELETED
    previous = models.BigIntegerField(null=True)  # the object's revision before this one
    time = models.FloatField()  # seconds since the epoch
    username = models.TextField()
    request_id = models.TextField()
    cause = models.TextField()  # the id of the request that set this write off
    deletion = models.TextField()  # the id of the request that began the object's deletion, if one has
    encoding = models.TextField()  # the version and schema under which the body was written
    body = models.BinaryField(null=True)  # null for DELETED, whose body is that of `previous`

    class Meta:
        db_table = "controlplane_log"
        indexes = [
            models.Index(name="controlplane_log_by_resource", fields=["resource", "revision"]),
            models.Index(name="controlplane_log_of_removals", fields=["uid"], condition=models.Q(type="DELETED")),
            models.Index(name="controlplane_log_by_cause", fields=["cause", "revision"]),
            models.Index(
                name="controlplane_log_of_deletions",
                fields=["deletion", "revision"],
                condition=models.Q(deletion__gt=""),
            ),
            models.Index(
                name="controlplane_removals_in_order", fields=["revision"], condition=models.Q(type="DELETED")
            ),
            models.Index(
                name="controlplane_removals_by_path",
                fields=["resource", "path", "revision"],
                condition=models.Q(type="DELETED"),
            ),
        ]


class CurrentObject(models.Model):
    pk = models.CompositePrimaryKey("resource", "path")
    resource = BytewiseTextField()
    path = BytewiseTextField()
    namespace = BytewiseTextField()
    uid = models.TextField()
    revision = models.BigIntegerField()
    terminating = models.BooleanField()

    class Meta:
        db_table = "controlplane_objects"
        indexes = [
            models.Index(name="controlplane_by_namespace", fields=["namespace", "resource"]),
            models.Index(name="controlplane_terminating", fields=["resource"], condition=models.Q(terminating=True)),
        ]


class IndexTerm(models.Model):
    """A label, selectable field or reference of a current object."""

    pk = models.CompositePrimaryKey("key", "value", "resource", "path")
    key = BytewiseTextField()
    value = BytewiseTextField()
    resource = BytewiseTextField()
    path = BytewiseTextField()

    class Meta:
        db_table = "controlplane_terms"
        # On an expression, so that it serves only the statements that name it. While its statistics lag, PostgreSQL
        # would take an index on the columns for searches by label too, and read the terms of a whole namespace.
        indexes = [
            models.Index(
                models.Func(
                    "resource",
                    models.Value(" "),
                    "path",
                    arg_joiner=" || ",  # Django compares these with the migration's in order, and writes them sorted.
                    output_field=models.TextField(),
                    template="%(expressions)s",
                ),
                name="controlplane_terms_of_object",
            )
        ]


class HistoryCharge(models.Model):
    """A compacted write whose history is kept. An index on the log itself would be paid for by every commit."""

    revision = RevisionField(primary_key=True)
    namespace = models.TextField()

    class Meta:
        db_table = "controlplane_history_charges"
        indexes = [models.Index(name="controlplane_charges_in_order", fields=["namespace", "revision"])]


class HistoryUsage(models.Model):
    """How much history a namespace holds. Cluster-scoped objects count as the namespace with the empty name."""

    namespace = models.TextField(primary_key=True)
    size = models.BigIntegerField()  # in bytes
    evicted_until = models.FloatField(default=0)  # the time of the last write whose history the size cap dropped

    class Meta:
        db_table = "controlplane_history_usage"
        indexes = [
            models.Index(name="controlplane_usage_by_size", fields=["size", "evicted_until"]),
            models.Index(name="controlplane_usage_by_eviction", fields=["evicted_until"]),
        ]


class PartialDeletion(models.Model):
    """A deletion of which the size cap has dropped a part. What is left of it may show no sign of that."""

    deletion = models.TextField(primary_key=True)

    class Meta:
        db_table = "controlplane_partial_deletions"


class KeysFolder(models.Model):
    """One row, for the keys folder that the store belongs to. A backup leaves it out, to load beside other keys."""

    id = models.TextField(primary_key=True)  # the folder's `keys.id`
    location = models.TextField(db_default="")  # of the store when it was bound, so a copy finds another's here
    binding = models.TextField(db_default="")  # the id in a `store.json` that is accepted though it names another store

    class Meta:
        db_table = "controlplane_keys_folder"

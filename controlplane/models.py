"""What the control plane keeps beside the API's objects."""

from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.db import models

from resources.machinery.names import ObjectKey


class UtcDateTimeField(models.DateTimeField):
    """Its values have a time zone, and are stored alike, even in a project with USE_TZ = False."""

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.DateTimeField", arguments, options  # The column is the same.

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        if isinstance(value, datetime) and not settings.USE_TZ and connection.vendor == "sqlite":
            value = value.astimezone(UTC).replace(tzinfo=None)
        return super().get_db_prep_value(value, connection, prepared)

    def from_db_value(self, value: datetime | None, expression: Any, connection: Any) -> datetime | None:
        if value is None or value.tzinfo:
            return value
        # PostgreSQL answers in the project's TIME_ZONE, which Django has made that of the process.
        return value.replace(tzinfo=UTC) if connection.vendor == "sqlite" else value.astimezone(UTC)


class FailingKey(models.Model):
    """A key whose last reconcile raised. The row goes when one succeeds."""

    controller = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    failures = models.PositiveIntegerField()
    last_error = models.TextField()
    next_attempt = UtcDateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["namespace", "name", "controller"], name="controlplane_one_row_per_key")
        ]

    def __str__(self) -> str:
        return f"{self.controller} {self.namespace}/{self.name}: {self.last_error}"


class Token(models.Model):
    """A user's bearer token. Only its hash is kept. Change it through `controlplane.auth.people`.

    Its table is in the database of the users, wherever a router sends the rest of this app.
    """

    id = models.TextField(primary_key=True)
    digest = models.TextField(unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+")
    note = models.TextField(blank=True)
    created = UtcDateTimeField()
    expires = UtcDateTimeField(null=True)

    def __str__(self) -> str:
        return self.id

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= datetime.now(UTC)


class Session(models.Model):
    """A browser's sign-in, or a kubeconfig of someone who has no account. Change it through `auth.sessions`."""

    class Way(models.TextChoices):
        PASSWORD = "password", "Session by password"
        TOKEN = "token", "Session by token"
        LINK = "link", "Session by link"
        ISSUER = "issuer", "Session by single sign-on"
        KUBECONFIG = "kubeconfig", "Kubeconfig by single sign-on"

    id = models.TextField(primary_key=True)
    digest = models.TextField(unique=True)
    way = models.TextField(choices=Way)
    username = models.TextField()
    user = models.JSONField()  # as of the sign-in
    # What must still hold: the token, a hash of the password's hash, or the issuer's URL, which is empty for a proxy.
    # It is sealed with the session's secret, so the table alone gives no token away.
    proof = models.TextField()
    created = UtcDateTimeField()
    expires = UtcDateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.id


class Submission(models.Model):
    """A form of the web admin that has acted, and so must not act again. Change it through `ui.submissions`."""

    id = models.TextField(primary_key=True)
    expires = UtcDateTimeField(db_index=True)
    outcome = models.TextField(default="")  # sealed, and empty until the form's work has ended

    def __str__(self) -> str:
        return self.id


class SignInAttempt(models.Model):
    """A password that was wrong, or is being checked. Change it through `controlplane.auth.throttle`."""

    id = models.BigAutoField(primary_key=True)
    name = models.TextField()  # a keyed hash, and empty once the user has a new password
    source = models.TextField()  # a keyed hash of the address, or of the id of a known browser
    is_known_browser = models.BooleanField()
    time = models.FloatField()  # in seconds since 1970

    class Meta:
        indexes = [
            models.Index(name="controlplane_attempts_by_name", fields=["name"]),
            models.Index(name="controlplane_attempts_by_peer", fields=["source"]),
            models.Index(name="controlplane_attempts_by_time", fields=["time"]),
        ]

    def __str__(self) -> str:
        return f"attempt at {self.time}"


class SettleQuestion(models.Model):
    """Asks the dispatcher to say when the controllers have nothing left to do. The row goes once it is answered."""

    asked = UtcDateTimeField()
    seconds = models.FloatField()  # after which to answer in any case
    answer = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"asked at {self.asked}"


class DispatcherReport(models.Model):
    """One row, which the dispatcher rewrites every few seconds to say whether the controllers run."""

    dispatcher = models.TextField()  # a random id, new at each election
    sequence = models.BigIntegerField(default=0)  # makes each report differ from the last
    fault = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.fault or "the controllers run"


class Restore(models.Model):
    """A restore that is too large for one commit. Neither it nor its items hold an object's body."""

    class State(models.TextChoices):
        PLANNING = "Planning"
        RUNNING = "Running"
        FINISHED = "Finished"  # though some objects may have failed
        FAILED = "Failed"

    id = models.TextField(primary_key=True)
    request_id = models.TextField()
    username = models.TextField()
    user = models.JSONField()  # a UserInfo, as of the request
    impersonator = models.JSONField(null=True)
    target = models.JSONField()  # the reference to the object that was asked for
    removal = models.BigIntegerField()  # the revision at which that was removed
    chosen = models.BigIntegerField(null=True)  # the revision at which it is wanted
    objects_per_commit = models.PositiveIntegerField()
    state = models.TextField(choices=State, default=State.PLANNING)
    message = models.TextField(default="")  # why it failed, or what it waits for
    total = models.BigIntegerField(default=0)
    done = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    waits = models.PositiveIntegerField(default=0)  # for a webhook or another part that was down
    summary = models.JSONField(default=dict)  # see `Report.summary`
    updated = UtcDateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.id

    @property
    def items(self) -> "models.QuerySet[RestoreItem]":
        return RestoreItem.objects.using(self._state.db).filter(restore=self)

    @property
    def is_over(self) -> bool:
        return self.state in (self.State.FINISHED, self.State.FAILED)


class RestoreItem(models.Model):
    """One object of a restore. The items are worked through in the order of their stage, and then of their position."""

    class Stage(models.IntegerChoices):
        CREATE = 0
        RETRY = 1  # What it needed may have come back since.
        LIMIT = 2  # A quota or a limit range must not judge its old neighbours.
        LINK = 3  # It exists, and is yet to be joined with its owners or its volume.
        OVER = 4

    restore = models.ForeignKey(Restore, on_delete=models.DO_NOTHING, related_name="+", db_index=False)
    position = models.BigIntegerField()  # 0 for the object that was asked for
    stage = models.SmallIntegerField(choices=Stage)
    resource = models.TextField()
    path = models.TextField()
    revision = models.BigIntegerField()  # of the state that comes back
    uid = models.TextField()
    successor = models.TextField()  # its new uid, or nothing for an object that outlived its owner
    result = models.JSONField(null=True)  # its entry in the reply, if it failed or has notes

    class Meta:
        indexes = [
            models.Index(name="controlplane_items_in_order", fields=["restore", "stage", "position"]),
            models.Index(name="controlplane_items_by_uid", fields=["uid", "restore"]),
        ]

    def __str__(self) -> str:
        return f"{self.resource} {self.path}"

    @property
    def key(self) -> ObjectKey:
        return ObjectKey.parse(self.path)

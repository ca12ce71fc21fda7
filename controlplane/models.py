"""What the control plane keeps beside the API's objects."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class FailingKey(models.Model):
    """A key whose last reconcile raised. The row goes when one succeeds."""

    controller = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    failures = models.PositiveIntegerField()
    last_error = models.TextField()
    next_attempt = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "name", "controller"], name="one_row_per_key")]

    def __str__(self) -> str:
        return f"{self.controller} {self.namespace}/{self.name}: {self.last_error}"


class Token(models.Model):
    """A user's bearer token. Only its hash is kept. Change it through `controlplane.auth.people`."""

    SESSION_NOTE = "Web admin session"

    id = models.TextField(primary_key=True)
    digest = models.TextField(unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="tokens")
    note = models.TextField(blank=True)
    created = models.DateTimeField()
    expires = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.id

    @property
    def is_session(self) -> bool:
        """Whether it was made for signing in with a password."""
        return self.note == self.SESSION_NOTE

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= timezone.now()


class SettleQuestion(models.Model):
    """Asks the dispatcher to say when the controllers have nothing left to do. The row goes once it is answered."""

    asked = models.DateTimeField()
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

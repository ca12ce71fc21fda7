"""What the control plane keeps beside the API's objects."""

from django.db import models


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

"""The project's control plane as a Celery application, for `celery -A controlplane worker`."""

import os
import sys
from typing import Any

import django
from celery import signals
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import hints
from controlplane.management import worker_start

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "controlplane.settings")
django.setup(set_prefix=False)

from controlplane import project  # noqa: E402 (It imports models.)

app = project.plane().manager.tasks.app


@signals.celeryd_init.connect
def _prepare_plain_worker(instance: Any, **_: object) -> None:
    """Before the worker forks. The workers of every application send this signal."""
    if instance.app is not app:
        return
    try:
        worker_start.prepare()
    except ImproperlyConfigured as error:
        # Celery would log any ordinary exception, and carry on.
        sys.exit(f"error: {hints.for_project(str(error))}")

"""The Django app. Setting it up changes nothing of the project, and touches neither the disk nor the database."""

from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import post_save

from controlplane import checks

if TYPE_CHECKING:
    from controlplane.project import Project


class ControlPlaneConfig(AppConfig):
    name = "controlplane"
    default_auto_field = "django.db.models.BigAutoField"

    def __init__(self, app_name: str, app_module: ModuleType | None) -> None:
        # With these faults, models or URLs would fail to import before Django could run any check.
        if faults := list(checks.installation()):
            raise ImproperlyConfigured("\n".join(map(str, faults)))
        super().__init__(app_name, app_module)

    def ready(self) -> None:
        from controlplane.config.options import is_standalone  # It needs `resources`, which a project may have hidden.

        checks.register_all()
        if is_standalone():
            post_save.connect(_end_sessions_if_disabled, settings.AUTH_USER_MODEL)

    @cached_property
    def project(self) -> "Project":
        from controlplane.project import Project

        return Project()


def _end_sessions_if_disabled(instance: Any, using: str, **_: Any) -> None:
    """For a user who is saved by other code, such as Django's admin. Enabling them must revive no session."""
    from controlplane.models import Session

    if not instance.is_active:
        Session.objects.using(using).filter(username=instance.get_username()).delete()

"""The Django app. Setting it up changes nothing of the project, and touches neither the disk nor the database."""

from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.core.exceptions import ImproperlyConfigured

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
        checks.register_all()

    @cached_property
    def project(self) -> "Project":
        from controlplane.project import Project

        return Project()

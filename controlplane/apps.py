"""The Django app. Setting it up changes nothing of the project, and touches neither the disk nor the database."""

from functools import cached_property
from typing import TYPE_CHECKING

from django.apps import AppConfig

if TYPE_CHECKING:
    from controlplane.project import Project


class ControlPlaneConfig(AppConfig):
    name = "controlplane"
    default_auto_field = "django.db.models.BigAutoField"

    @cached_property
    def project(self) -> "Project":
        from controlplane.project import Project

        return Project()

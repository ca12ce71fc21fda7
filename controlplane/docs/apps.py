"""An app that only our own settings install, so that a project does not get the `spectacular` command from us."""

from django.apps import AppConfig


class DocsConfig(AppConfig):
    name = "controlplane.docs"
    label = "controlplane_docs"

"""Reads CustomResourceDefinitions from files and folders."""

from pathlib import Path

from resources.machinery import manifests
from resources.machinery.meta import Object

KIND = "CustomResourceDefinition"


def read(path: Path) -> list[Object]:
    """Other objects are passed over, as a folder of definitions often has a kustomization or samples too."""
    if found := [obj for file in manifests.files_at(path) for obj in manifests.read(file) if obj.get("kind") == KIND]:
        return found
    raise ValueError(f"{path} holds no {KIND}")

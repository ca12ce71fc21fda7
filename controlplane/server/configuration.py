"""Reads the environment for the settings. A bad value raises ImproperlyConfigured with one line that names it."""

import math
import os
from enum import StrEnum
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from resources.machinery import gates


class Variable(StrEnum):
    ADMISSION_CONTROL_CONFIG_FILE = "CONTROLPLANE_ADMISSION_CONTROL_CONFIG_FILE"
    DATA_DIR = "CONTROLPLANE_DATA_DIR"
    DISABLE_ADMISSION_PLUGINS = "CONTROLPLANE_DISABLE_ADMISSION_PLUGINS"
    EVENT_TTL_SECONDS = "CONTROLPLANE_EVENT_TTL_SECONDS"
    FEATURE_GATES = "CONTROLPLANE_FEATURE_GATES"
    WATCH_RETENTION_SECONDS = "CONTROLPLANE_WATCH_RETENTION_SECONDS"

    @property
    def flag(self) -> str:
        return "--" + self.name.lower().replace("_", "-")

    @property
    def text(self) -> str:
        return os.environ.get(self, "")


def data_dir() -> Path:
    return Path(os.path.abspath(os.path.expanduser(Variable.DATA_DIR.text or ".controlplane")))


def feature_gates() -> str:
    try:
        gates.parse(Variable.FEATURE_GATES.text)
    except ValueError as error:
        raise ImproperlyConfigured(str(error)) from None
    return Variable.FEATURE_GATES.text


def names(variable: Variable) -> list[str]:
    return list(filter(None, map(str.strip, variable.text.split(","))))


def seconds(variable: Variable, default: float) -> float:
    try:
        value = float(variable.text or default)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ImproperlyConfigured(f"{variable} must be a number of seconds above 0, not {variable.text!r}")
    return value


def admission_configuration() -> dict[str, dict[str, Any]]:
    """Each plugin's configuration, from a YAML file that maps a plugin's name to a mapping."""
    path = Variable.ADMISSION_CONTROL_CONFIG_FILE.text
    if not path:
        return {}
    import yaml

    def refuse(reason: str) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"cannot use the admission configuration {path}: {' '.join(reason.split())}")

    try:
        document = yaml.safe_load(Path(path).read_bytes())
    except OSError as error:
        raise refuse(str(error.strerror)) from None
    except yaml.YAMLError as error:
        raise refuse(str(error)) from None
    if document is None:
        return {}
    if not isinstance(document, dict):
        raise refuse("it must map the name of each plugin to its configuration")
    for name, value in document.items():
        if not isinstance(value, dict):
            raise refuse(f"the configuration of {name!r} must be a mapping")
    return document

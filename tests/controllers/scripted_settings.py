"""Settings for a server that also runs the scripted controller."""

from controlplane.settings import *  # noqa: F403
from controlplane.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.controllers.scripted_app.Scripted"]

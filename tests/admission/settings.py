"""The product's settings, with the plugins that TEST_PLUGINS names added."""

import os

from controlplane.settings import *  # noqa: F403
from controlplane.settings import ADMISSION_PLUGINS

ADMISSION_PLUGINS = [*ADMISSION_PLUGINS, *os.environ["TEST_PLUGINS"].split()]

"""Makes DRF quick to import, in a process that is ours alone."""

import sys
from importlib import import_module

# DRF imports each of these if it is installed, for features that the API does not use. That is a fifth of start-up.
_UNUSED_BY_DRF = ("django.contrib.postgres", "markdown", "pygments", "requests", "yaml")


def import_drf_without_extras() -> None:
    hidden = [name for name in _UNUSED_BY_DRF if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail
    try:
        import_module("rest_framework.compat")
    finally:
        for name in hidden:
            del sys.modules[name]

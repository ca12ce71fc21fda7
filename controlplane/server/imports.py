"""Makes DRF and granian quick to import, in a process that is ours alone."""

import sys
from importlib import import_module

# Each module imports these if they are installed, for features that the API does not use. DRF's are a fifth of a start.
_UNUSED_BY = {
    "rest_framework.compat": ("django.contrib.postgres", "markdown", "pygments", "requests", "yaml"),
    "granian": ("anyio", "dotenv", "setproctitle", "watchfiles"),
}


def import_without_extras(module: str) -> None:
    hidden = [name for name in _UNUSED_BY[module] if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail
    try:
        import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]

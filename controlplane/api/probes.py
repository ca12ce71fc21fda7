"""Runs the checks behind a health route, and words the report."""

import logging
import re
from collections.abc import Callable, Collection, Mapping

from resources.machinery.errors import ServiceUnavailable
from resources.machinery.field import show

Checks = Mapping[str, Callable[[], bool]]

PROBE_PATH = re.compile(r"/(?:healthz|livez|readyz)(?:/.+)?\Z")

logger = logging.getLogger(__name__)


def run_checks(probe: str, checks: Checks, excluded: set[str], advisory: Collection[str] = ()) -> tuple[bool, str]:
    """Whether all passed, and a line about each. An advisory check gets its line, but cannot fail the probe."""
    failed = {name for name, check in checks.items() if name not in excluded and not _passes(name, check)}
    lines = [
        f"[-]{name} failed" if name in failed else f"[+]{name} {'excluded: ok' if name in excluded else 'ok'}"
        for name in checks
    ]
    lines += [f"warn: no check to exclude is named {show(name)}" for name in sorted(excluded - checks.keys())]
    lines += [f"warn: {name} does not count towards {probe}" for name in advisory if name in failed]
    passed = failed.issubset(advisory)
    return passed, "\n".join([*lines, f"{probe} check {'passed' if passed else 'failed'}\n"])


def _passes(name: str, check: Callable[[], bool]) -> bool:
    try:
        return check()
    except ServiceUnavailable as error:
        logger.warning("The health check %s failed: %s", name, error)
        return False
    except Exception:
        # The reply is public, so the cause goes only to the log.
        logger.exception("The health check %s failed", name)
        return False

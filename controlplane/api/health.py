"""Version and health, which need no token."""

import logging
import platform
import sys
from collections.abc import Callable, Mapping

from django.http import HttpResponse
from django.urls import re_path
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane import runtime
from controlplane.api.base import KubernetesView
from controlplane.version import MAJOR, MINOR, PATCH
from resources.machinery.errors import NotFound
from resources.machinery.field import show

Checks = Mapping[str, Callable[[], bool]]

logger = logging.getLogger(__name__)


class VersionView(KubernetesView):
    public = True

    def get(self, request: Request) -> Response:
        return Response(
            {
                "major": str(MAJOR),
                "minor": str(MINOR),
                "emulationMajor": str(MAJOR),
                "emulationMinor": str(MINOR),
                "gitVersion": f"v{MAJOR}.{MINOR}.{PATCH}+controlplane",
                # These describe a Go build. Generated clients refuse a reply without them.
                **dict.fromkeys(("gitCommit", "gitTreeState", "buildDate", "goVersion"), ""),
                "compiler": sys.implementation.name,
                "platform": f"{sys.platform}/{platform.machine()}",
            }
        )


class HealthView(KubernetesView):
    public = True

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        """A probe gets plain text whatever it accepts."""
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request, probe: str, check: str = "") -> HttpResponse:
        # Restarting the process would not mend what it depends on, so liveness asks only whether it answers.
        checks: Checks = {"ping": lambda: True, **({} if probe == "livez" else runtime.readiness_checks())}
        if check:
            if check not in checks:
                raise NotFound.route()
            checks = {check: checks[check]}
        excluded = {name.strip() for names in request.query_params.getlist("exclude") for name in names.split(",")}
        passed, report = run_checks(probe, checks, excluded - {""})
        return HttpResponse(
            "ok" if passed and "verbose" not in request.query_params else report,
            status=200 if passed else 500,
            content_type="text/plain; charset=utf-8",
            headers={"X-Content-Type-Options": "nosniff"},
        )


def run_checks(probe: str, checks: Checks, excluded: set[str]) -> tuple[bool, str]:
    """Whether all passed, and a line about each."""
    failed = {name for name, check in checks.items() if name not in excluded and not _passes(name, check)}
    lines = [
        f"[-]{name} failed" if name in failed else f"[+]{name} {'excluded: ok' if name in excluded else 'ok'}"
        for name in checks
    ]
    lines += [f"warn: no check to exclude is named {show(name)}" for name in sorted(excluded - checks.keys())]
    return not failed, "\n".join([*lines, f"{probe} check {'failed' if failed else 'passed'}\n"])


def _passes(name: str, check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:
        # The reply is public, so the cause goes only to the log.
        logger.exception("The health check %s failed", name)
        return False


urlpatterns = [
    re_path(r"^version/?\Z", VersionView.as_view()),
    re_path(r"^(?P<probe>healthz|livez|readyz)(?:/(?P<check>.+))?\Z", HealthView.as_view()),
]

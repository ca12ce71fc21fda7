"""Version and health, which need no token."""

import logging
import platform
import sys
from contextlib import suppress

from django.http import HttpResponse
from django.urls import re_path
from rest_framework.request import Request
from rest_framework.response import Response

from controlplane.api.base import KubernetesView, PlainTextView
from controlplane.api.probes import Checks, run_checks
from controlplane.context import plane_of
from controlplane.version import MAJOR, MINOR, PATCH
from resources.machinery.errors import NotFound, ServiceUnavailable

# Tools ask for these checks of kube-apiserver by name. Our caches are brought up to date from the database.
_KUBERNETES_NAMES = dict.fromkeys(("etcd", "etcd-readiness", "informer-sync"), "database")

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


class HealthView(PlainTextView):
    public = True
    _is_database_away = False

    def perform_authentication(self, request: Request) -> None:
        """A token is looked up in the database, which liveness must not wait for and readiness must report on."""
        if self.kwargs["probe"] != "livez":
            try:
                self.context.catalog = plane_of(request).catalog()
            except ServiceUnavailable as error:
                logger.warning("The health check database failed: %s", error)
                self._is_database_away = True
            else:
                with suppress(ServiceUnavailable):
                    super().perform_authentication(request)

    def get(self, request: Request, probe: str, check: str = "") -> HttpResponse:
        # Restarting the process would not mend what it depends on, so liveness asks only whether it answers.
        checks: Checks = {"ping": lambda: True}
        if probe != "livez":
            checks = {
                **checks,
                **plane_of(request).readiness_checks(),
                "controllers": lambda: not plane_of(request).manager.monitor.fault(),
            }
        if self._is_database_away:  # Each of these would wait for it again, for longer than a load balancer does.
            checks = {**checks, **dict.fromkeys(("database", "writes", "controllers"), lambda: False)}
        if probe == "healthz":
            checks = {name: passes for name, passes in checks.items() if name != "shutdown"}
        # The API serves without its controllers, so a load balancer must not drop it for their sake.
        advisory = ["controllers"] if probe == "readyz" and not check else []
        if check:
            if (own_name := _KUBERNETES_NAMES.get(check, check)) not in checks:
                raise NotFound.route()
            checks = {check: checks[own_name]}
        excluded = {name.strip() for names in request.query_params.getlist("exclude") for name in names.split(",")}
        passed, report = run_checks(probe, checks, excluded - {""}, advisory)
        return HttpResponse(
            "ok" if passed and "verbose" not in request.query_params else report,
            status=200 if passed else 500,
            content_type="text/plain; charset=utf-8",
            headers={"X-Content-Type-Options": "nosniff"},
        )


urlpatterns = [
    re_path(r"^version/?\Z", VersionView.as_view()),
    re_path(r"^(?P<probe>healthz|livez|readyz)(?:/(?P<check>.+))?\Z", HealthView.as_view()),
]

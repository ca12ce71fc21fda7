"""`controlplane dev`: `serve` with one worker, a reloader, a fuller log and a debugger."""

import os
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings

from controlplane.config import logs, variables
from controlplane.config.variables import Variable
from controlplane.management.commands import serve
from controlplane.server import debugger, launch
from controlplane.server.address import Address


class Command(serve.Command):
    help = "Serve for development: reload when the source changes, log each reconcile, and stop at breakpoint()."
    has_process_flags = False
    setting_flags = serve.SETTING_FLAGS | {
        Variable.LOG_LEVEL: ("LEVEL", "debug, info, warning or error (default: info)"),
        Variable.SHUTDOWN_GRACE_SECONDS: ("N", "how long requests and jobs may take at a reload (default: 2)"),
    }

    def handle(self, *args: str, **options: Any) -> None:
        os.environ.setdefault(Variable.LOG_LEVEL, "info")
        os.environ.setdefault(Variable.SHUTDOWN_GRACE_SECONDS, "2")
        os.environ.pop("REDIS_URL", None)
        self.export_flags(options)
        log = logs.configuration(variables.log_format(), variables.log_level())
        if port_file := variables.path(Variable.DEV_PORT_FILE):
            self._serve(options["host"], options["port"], port_file, log)
            return
        from controlplane.server import reloader

        with tempfile.NamedTemporaryFile(prefix="controlplane-dev-") as file:
            os.environ[Variable.DEV_PORT_FILE] = file.name
            reloader.run(_source_folders())

    def _serve(self, host: str, port: int, port_file: Path, log: dict[str, Any]) -> None:
        """The file is empty until a server has started, and then holds the port for those that follow."""
        earlier = port_file.read_text()

        def announce(address: Address, kubeconfig: Path) -> None:
            port_file.write_text(str(address.port))
            self.stdout.write(
                f"Reloaded. Serving at {address.url}." if earlier else serve.greeting(address, kubeconfig)
            )
            self.stdout.flush()

        settings.CONTROLPLANE = {**getattr(settings, "CONTROLPLANE", {}), "REDIS_URL": ""}
        log["loggers"]["controlplane.reconciles.extension"] = {"level": "DEBUG"}
        logs.replace_configuration(log)
        debugger.install()
        launch.serve(host, int(earlier or port), 1, announce)


def _source_folders() -> set[Path]:
    """The current folder, and those of the project, its apps and the extensions. It imports no extension."""
    found, extensions = [Path.cwd()], variables.names(Variable.EXTENSIONS)
    if apps.ready:  # as under a project's `manage.py`
        found += [Path(sys.argv[0]).parent, *(Path(app.path) for app in apps.get_app_configs())]
        extensions += getattr(settings, "CONTROLPLANE", {}).get("EXTENSIONS") or ()
    for package in {name.partition(".")[0] for name in extensions} - {""}:
        if spec := find_spec(package):
            found += map(Path, spec.submodule_search_locations or [os.path.dirname(spec.origin or "")])
    installed = Path(sysconfig.get_path("purelib")).resolve()
    folders = {each.resolve() for each in found if each.is_dir()}
    return {each for each in folders if not each.is_relative_to(installed) and folders.isdisjoint(each.parents)}

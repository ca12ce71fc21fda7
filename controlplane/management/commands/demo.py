"""`controlplane demo`: a throwaway server with something to look at."""

import os
import signal
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from controlplane.config.variables import Variable
from controlplane.management.base import PlainCommand
from controlplane.management.commands.serve import between, greeting
from controlplane.server import launch
from controlplane.server.address import Address

_NODES = 3


class Command(PlainCommand):
    help = "Serve a small example on simulated nodes. All of it is removed when the server stops."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=between(0, 65535), default=0, metavar="N", help="(default: a free one)")

    def handle(self, *args: str, **options: Any) -> None:
        # The example must never land in a real database, nor take a real server's keys.
        if settings.configured:
            raise SystemExit("error: the demo must not use this project's database; run `controlplane demo` instead")
        os.environ["DJANGO_SETTINGS_MODULE"] = "controlplane.settings"
        for name in (*Variable, "DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        for number in (signal.SIGTERM, signal.SIGHUP):  # Either would end the process and leave the folder.
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
        with tempfile.TemporaryDirectory(prefix="controlplane-demo-") as folder:
            os.environ.update({Variable.DATA_DIR: folder, Variable.SIMULATE_NODES: str(_NODES)})
            os.environ[Variable.SIMULATE_WORKLOADS] = "true"
            os.environ[Variable.EXTENSIONS] = "controlplane.demo.kinds"
            launch.serve("127.0.0.1", options["port"], 1, on_ready=self._fill_and_announce)

    def _fill_and_announce(self, address: Address, kubeconfig: Path) -> None:
        from controlplane.demo import shop

        shop.fill(kubeconfig)
        self.stdout.write(
            f"{greeting(address, kubeconfig)}\n"
            "Order a database from the catalogue. The overview has a claim that is stuck, and an exhausted budget.\n"
            "Nothing is kept when the server stops.\n"
        )
        self.stdout.flush()

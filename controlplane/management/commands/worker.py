"""`controlplane worker`: runs the controllers for servers that use Redis."""

import os
import signal
import sys
import time
from argparse import ArgumentParser
from typing import Any

from controlplane.config.variables import Variable
from controlplane.management.base import PlainCommand
from controlplane.management.commands.serve import SETTING_FLAGS, add_setting_flags, between
from controlplane.management.worker_start import prepare

MAX_CONCURRENCY = 1024
_SHARED_WITH_SERVE = {
    "--admission-control-config-file",
    "--controllers",
    "--data-dir",
    "--disable-admission-plugins",
    "--enable-admission-plugins",
    "--feature-gates",
    "--keys-dir",
    "--log-format",
    "--log-level",
    "--profile",
    "--service-cluster-ip-range",
    "--service-node-port-range",
    "--shutdown-grace-seconds",
    "--simulate-nodes",
    "--simulate-workloads",
    "--webhook-services",
}
_FLAGS = {variable: described for variable, described in SETTING_FLAGS.items() if variable.flag in _SHARED_WITH_SERVE}


class Command(PlainCommand):
    help = "Run the controllers for the servers that have the same REDIS_URL and database. Give it their flags."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--concurrency",
            type=between(1, MAX_CONCURRENCY),
            default=32,
            metavar="N",
            help="reconcilers that may run at once, each on a thread (default: %(default)s)",
        )
        parser.add_argument(
            "--extension", action="append", metavar="MODULE", help="add a module's kinds, plugins and controllers"
        )
        add_setting_flags(parser, _FLAGS)

    def handle(self, *args: str, **options: Any) -> None:
        os.environ.update({name: options[name] for name in _FLAGS if options[name] is not None})
        if options["extension"]:
            os.environ[Variable.EXTENSIONS] = ",".join(options["extension"])
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        plane = prepare()
        from controlplane.workqueue.worker import Worker

        worker = Worker(plane, options["concurrency"])
        self.stdout.write("Running the controllers. Stop with Ctrl-C.")
        self.stdout.flush()
        try:
            while True:
                worker.keep_running()
                time.sleep(1)
        finally:
            worker.drain()  # A second signal interrupts this wait too. The dispatcher sends unfinished jobs again.

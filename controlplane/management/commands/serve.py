"""`controlplane serve`: its flags, and what it prints."""

import os
import shlex
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from controlplane.auth import sign_in_link
from controlplane.config.options import Config
from controlplane.config.variables import Variable
from controlplane.management.base import PlainCommand
from controlplane.server import launch
from controlplane.server.address import Address

MAX_WORKERS = 256
_SWITCH = ""  # the metavar of a flag that takes no value
SETTING_FLAGS = {
    Variable.PROFILE: ("kubernetes|minimal", "which built-in kinds are served (default: kubernetes, which is all)"),
    Variable.DATA_DIR: ("DIR", "where objects and credentials are kept (default: ./.controlplane)"),
    Variable.KEYS_DIR: ("DIR", "where the keys are kept, which all replicas must share (default: the data folder)"),
    Variable.TLS_CERT_FILE: ("FILE", "your own certificate, then any intermediates (default: one is issued)"),
    Variable.TLS_PRIVATE_KEY_FILE: ("FILE", "the key of that certificate"),
    Variable.TLS_CA_FILE: ("FILE", "its authority, for kubeconfigs (default: clients trust their system's)"),
    Variable.CLIENT_CA_FILE: ("FILE", "accept client certificates of these authorities; serves HTTP/1.1 only"),
    Variable.EXTERNAL_URL: ("URL", "where browsers and kubectl reach the server, if a proxy is in front of it"),
    Variable.TRUSTED_PROXIES: ("CIDR,...", "the proxies whose X-Forwarded-For names the caller (default: none)"),
    Variable.SERVICE_ACCOUNT_SIGNING_KEY_FILE: ("FILE", "signs service accounts' tokens (default: the keys folder's)"),
    Variable.AUDIT_LOG: ("FILE", "append a JSON line to this file for each request (default: no audit log)"),
    Variable.OIDC_CLIENT_ID: ("ID", "sign in to the web admin through an issuer, as this client"),
    Variable.OIDC_CLIENT_SECRET_FILE: ("FILE", "holds that client's secret (default: it has none)"),
    Variable.OIDC_ISSUER_URL: ("URL", "which issuer, if the authentication configuration has several"),
    Variable.OIDC_SCOPES: ("NAME,...", "the scopes to ask for, beside openid (default: email,profile)"),
    Variable.SSO_SESSION_SECONDS: ("N", "how long a single sign-on and its kubeconfigs last (default: 28800)"),
    Variable.LOG_FORMAT: ("text|json", "the form of the server's own log (default: text)"),
    Variable.LOG_LEVEL: ("LEVEL", "debug, info, warning or error; debug shows each reconcile (default: warning)"),
    Variable.SHUTDOWN_GRACE_SECONDS: ("N", "how long requests and jobs may take to finish at SIGTERM (default: 25)"),
    Variable.FEATURE_GATES: ("NAME=BOOL,...", "switch features, as in DryRun=false (default: all on)"),
    Variable.CONTROLLERS: ("NAME,...", "which controllers run: * is all, NAME adds one, -NAME drops one (default: *)"),
    Variable.SERVICE_CLUSTER_IP_RANGE: ("CIDR", "the addresses of services (default: 10.96.0.0/16)"),
    Variable.SERVICE_NODE_PORT_RANGE: ("FIRST-LAST", "the node ports of services (default: 30000-32767)"),
    Variable.ENABLE_ADMISSION_PLUGINS: ("NAME,...", "admission plugins to switch on, beside the default ones"),
    Variable.DISABLE_ADMISSION_PLUGINS: ("NAME,...", "admission plugins to switch off"),
    Variable.ADMISSION_CONTROL_CONFIG_FILE: ("FILE", "a YAML file with the admission plugins' configuration"),
    Variable.AUTHENTICATION_CONFIG: ("FILE", "an AuthenticationConfiguration, which names the issuers of tokens"),
    Variable.REQUESTHEADER_ALLOWED_ADDRESSES: ("CIDR,...", "authenticating proxies, whose headers name the user"),
    Variable.REQUESTHEADER_USERNAME_HEADERS: ("NAME,...", "their headers for the name (default: X-Remote-User)"),
    Variable.REQUESTHEADER_UID_HEADERS: ("NAME,...", "their headers for the uid (default: none)"),
    Variable.REQUESTHEADER_GROUP_HEADERS: ("NAME,...", "their headers for groups (default: none)"),
    Variable.REQUESTHEADER_EXTRA_HEADERS_PREFIX: ("PREFIX,...", "how their headers for extras begin (default: none)"),
    Variable.SIMULATE_NODES: ("N", "add nodes on which pods become Ready, though nothing runs (default: 0)"),
    Variable.SIMULATE_WORKLOADS: (_SWITCH, "make the pods of Deployments, Jobs and the like, and services' endpoints"),
    Variable.WEBHOOK_SERVICES: ("NAMESPACE/NAME[:PORT]=HOST:PORT,...", "where the services that webhooks name listen"),
}
_REPEATABLE_FLAGS = {
    Variable.SERVICE_ACCOUNT_ISSUER: (
        "URL",
        "the issuer in service accounts' tokens; repeat it to accept earlier ones",
    ),
    Variable.SERVICE_ACCOUNT_KEY_FILE: ("FILE", "add keys or certificates that verify service accounts' tokens"),
}


class Command(PlainCommand):
    help = "Serve the API over HTTPS, run the controllers, and write DIR/kubeconfig once it answers."
    has_process_flags = True
    setting_flags = SETTING_FLAGS

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument(
            "--port", type=between(0, 65535), default=6443, metavar="N", help="0 picks a free one (default: 6443)"
        )
        if self.has_process_flags:
            _add_process_flags(parser)
        parser.add_argument(
            "--extension", action="append", metavar="MODULE", help="add a module's kinds, plugins and controllers"
        )
        parser.add_argument(
            "--tls-san", action="append", metavar="NAME", help="add a host name or address to the issued certificate"
        )
        for variable, (metavar, text) in _REPEATABLE_FLAGS.items():
            parser.add_argument(variable.flag, dest=variable.value, action="append", metavar=metavar, help=text)
        add_setting_flags(parser, self.setting_flags)

    def export_flags(self, options: dict[str, Any]) -> None:
        os.environ.update({name: options[name] for name in SETTING_FLAGS if options[name] is not None})
        os.environ.update({name: ",".join(options[name]) for name in _REPEATABLE_FLAGS if options.get(name)})
        if options["extension"]:
            os.environ[Variable.EXTENSIONS] = ",".join(options["extension"])
        if options["tls_san"]:
            os.environ[Variable.TLS_SAN] = ",".join(options["tls_san"])

    def handle(self, *args: str, **options: Any) -> None:
        self.export_flags(options)
        launch.serve(
            options["host"], options["port"], options["workers"], self._announce, options["shutdown_delay_seconds"]
        )

    def _announce(self, address: Address, kubeconfig: Path) -> None:
        self.stdout.write(greeting(address, kubeconfig))
        self.stdout.flush()


def add_setting_flags(parser: ArgumentParser, flags: Mapping[Variable, tuple[str, str]]) -> None:
    for variable, (metavar, text) in flags.items():
        if metavar == _SWITCH:
            parser.add_argument(variable.flag, dest=variable.value, action="store_const", const="true", help=text)
        elif variable is Variable.CONTROLLERS:  # Given empty, it means none. An empty variable would mean the default.
            parser.add_argument(
                variable.flag, dest=variable.value, type=lambda names: names or "-*", metavar=metavar, help=text
            )
        else:
            parser.add_argument(variable.flag, dest=variable.value, metavar=metavar, help=text)


def _add_process_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=between(1, MAX_WORKERS),
        default=default_workers(),
        metavar="N",
        help="processes that serve (default: one per core, up to four)",
    )
    parser.add_argument(
        "--shutdown-delay-seconds",
        type=between(0, 3600),
        default=0,
        metavar="N",
        help="how long to go on serving after SIGTERM while /readyz fails, for a load balancer (default: 0)",
    )


def greeting(address: Address, kubeconfig: Path) -> str:
    if Config.from_settings().standalone:
        web_admin = (
            f"Or open the web admin. This link signs you in once, within {sign_in_link.MINUTES} minutes:\n\n"
            f"  {sign_in_link.issue(kubeconfig.parent, address.url)}\n"
        )
    else:
        web_admin = f"Or open the web admin, as a user of the project:\n\n  {address.url}/ui/\n"
    return (
        f"Serving at {address.url}. Stop with Ctrl-C. In another terminal:\n\n"
        f"  export KUBECONFIG={shlex.quote(str(kubeconfig))}\n"
        f"  kubectl get namespaces\n\n{web_admin}"
    )


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 4)


def between(lowest: int, highest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise ArgumentTypeError(f"{text} is not between {lowest} and {highest}")
        return int(text)

    return number

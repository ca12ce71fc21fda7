"""Serves as kube-apiserver does under envtest: in one process, with no controllers but its own."""

import json
import os
import signal
import socket
import ssl
import sys
import threading
from argparse import Namespace
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import folder, variables
from controlplane.config.options import Config
from controlplane.config.variables import Variable
from controlplane.envtest import callers, etcd, features
from controlplane.envtest.flags import Refused
from controlplane.server import launch, process, tls
from controlplane.server.address import BACKLOG
from resources.machinery.duration import parse_duration

# A suite's environment is not meant for us: its DATABASE_URL may be that of the operator under test.
_CLEARED = ("CONTROLPLANE_", "DATABASE_URL", "REDIS_URL", "CELERY_", "DJANGO_")
_KEPT = (
    Variable.AUDIT_LOG,
    Variable.CONTROLLERS,
    Variable.LOG_FORMAT,
    Variable.LOG_LEVEL,
    Variable.SIMULATE_NODES,
    Variable.SIMULATE_WORKLOADS,
    Variable.WEBHOOK_SERVICES,
)
_GRACE_SECONDS = 2  # for requests and jobs that are under way at SIGTERM


def main(flags: Namespace) -> NoReturn:
    signal.signal(signal.SIGINT, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        _serve(flags)
    except (ImproperlyConfigured, Refused) as error:
        sys.exit(f"error: {error}")
    os._exit(0)  # Threads that wait for a webhook must not keep the process.


def _serve(flags: Namespace) -> None:
    given, allows_all = _settings(flags), callers.allows_all(flags.authorization_mode)
    pair, (data_dir, syncs) = _key_pair(flags), _store(flags)
    _set_environment(flags, data_dir)
    settings.CONTROLPLANE = given
    config = Config.from_settings()
    os.umask(0o077)
    # It listens before it loads, so a probe that comes early is answered the moment that the server is ready.
    with launch.explaining_os_errors(), folder.occupied(data_dir), _listen(flags) as listener:
        launch.set_up_django()
        from controlplane import project  # These import models, which needs Django to be set up.
        from controlplane.app import ControlPlane
        from controlplane.server import uvicorn_server, worker
        from resources.storage.backends.sqlite import Sqlite

        try:
            uvicorn_server.context_for(pair)
        except ssl.SSLError as error:
            raise ImproperlyConfigured(f"the serving certificate and its key cannot be used: {error}") from None
        plane = ControlPlane(config, Sqlite(config.database, data_dir, syncs=syncs))
        plane.collects_garbage, plane.authorizer.allows_all = flags.enable_garbage_collector, allows_all
        if flags.token_auth_file:
            plane.authenticator.static_tokens = callers.static_tokens(flags.token_auth_file)
        project.current().adopt(plane)
        application = launch.load()
        process.raise_open_file_limit()
        process.tune_memory()
        worker.run(uvicorn_server.UvicornServer, application, listener, pair, on_stop=_exit_soon)


def _exit_soon() -> None:
    """There is no supervisor to kill a server that cannot finish its requests."""
    threading.Timer(_GRACE_SECONDS, os._exit, [0]).start()


def _settings(flags: Namespace) -> dict[str, Any]:
    given = features.settings(flags)
    try:
        tolerated = {
            "notReadySeconds": int(flags.default_not_ready_toleration_seconds),
            "unreachableSeconds": int(flags.default_unreachable_toleration_seconds),
        }
    except ValueError:
        raise ImproperlyConfigured("each --default-*-toleration-seconds must be a whole number") from None
    try:
        given["EVENT_TTL_SECONDS"] = parse_duration(flags.event_ttl)
    except ValueError as error:
        raise ImproperlyConfigured(f"--event-ttl {error}") from None
    if not flags.anonymous_auth:
        if flags.authentication_config:
            raise Refused("anonymous-auth", "beside --authentication-config, set `anonymous` in that file")
        kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration"}
        given["AUTHENTICATION_CONFIGURATION"] = kind | {"anonymous": {"enabled": False}}
    return given | {
        "ADMISSION_CONFIGURATION": {"DefaultTolerationSeconds": tolerated},
        "SERVICE_ACCOUNT_ISSUERS": flags.service_account_issuer,
        "SERVICE_ACCOUNT_KEY_FILES": flags.service_account_key_file,
        "SERVICE_ACCOUNT_SIGNING_KEY_FILE": flags.service_account_signing_key_file or None,
        "SHUTDOWN_GRACE_SECONDS": _GRACE_SECONDS,
    }


def _set_environment(flags: Namespace, data_dir: Path) -> None:
    for name in [each for each in os.environ if each.startswith(_CLEARED) and each not in _KEPT]:
        del os.environ[name]
    # Workloads rely on the garbage collector to take their pods with them.
    usual = "*" if Variable.SIMULATE_WORKLOADS.text and variables.switch(Variable.SIMULATE_WORKLOADS) else "-*"
    os.environ.update(
        {
            "DJANGO_SETTINGS_MODULE": "controlplane.settings",
            Variable.AUTHENTICATION_CONFIG: flags.authentication_config,
            Variable.CONTROLLERS: Variable.CONTROLLERS.text or usual,
            Variable.DATA_DIR: str(data_dir),
            Variable.SERVICE_CLUSTER_IP_RANGE: flags.service_cluster_ip_range,
            Variable.SERVICE_NODE_PORT_RANGE: flags.service_node_port_range,
        }
    )


def _key_pair(flags: Namespace) -> tls.KeyPair:
    certificate = Path(flags.tls_cert_file or Path(flags.cert_dir, "apiserver.crt"))
    key = Path(flags.tls_private_key_file or Path(flags.cert_dir, "apiserver.key"))
    clients = tls.client_authority(Path(flags.client_ca_file) if flags.client_ca_file else None)
    try:
        return tls.KeyPair(certificate.read_bytes(), key.read_bytes(), clients)
    except OSError as error:
        raise ImproperlyConfigured(f"cannot read {error.filename}: {error.strerror}") from None


def _store(flags: Namespace) -> tuple[Path, bool]:
    """The objects live in etcd's data folder, so they last exactly as long as a suite expects them to."""
    address = next(iter(flags.etcd_servers), "")
    try:
        connection = HTTPConnection(urlsplit(address).netloc, timeout=10)
        connection.request("GET", etcd.STORE_PATH)
        store = json.load(connection.getresponse())
        return Path(store["folder"], "controlplane" + quote(flags.etcd_prefix.replace("/", "-"))), store["syncs"]
    except (OSError, HTTPException, ValueError, KeyError):
        raise ImproperlyConfigured(
            f"--etcd-servers must name a running `etcd` that `controlplane envtest` wrote, and {address!r} is none"
        ) from None


def _listen(flags: Namespace) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in flags.bind_address else socket.AF_INET
        return socket.create_server((flags.bind_address, int(flags.secure_port)), family=family, backlog=BACKLOG)
    except (OSError, ValueError, OverflowError) as error:
        where = f"--bind-address {flags.bind_address} and --secure-port {flags.secure_port}"
        raise ImproperlyConfigured(f"cannot listen on {where}: {error}") from None

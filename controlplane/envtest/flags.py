"""kube-apiserver's flags. Each is honoured, ignored because it changes no answer, or refused by name."""

import os
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from fnmatch import fnmatchcase

IGNORE_VARIABLE = "CONTROLPLANE_ENVTEST_IGNORE_FLAGS"

_HONOURED = {
    "bind-address": "0.0.0.0",
    "secure-port": "6443",
    "cert-dir": "/var/run/kubernetes",
    "tls-cert-file": "",
    "tls-private-key-file": "",
    "client-ca-file": "",
    "token-auth-file": "",
    "authentication-config": "",
    "etcd-prefix": "/registry",
    "event-ttl": "1h",
    "default-not-ready-toleration-seconds": "300",
    "default-unreachable-toleration-seconds": "300",
    "service-account-signing-key-file": "",
    "service-cluster-ip-range": "10.0.0.0/24",
    "service-node-port-range": "30000-32767",
}
_LISTS = (
    "authorization-mode",
    "disable-admission-plugins",
    "enable-admission-plugins",
    "etcd-servers",
    "feature-gates",
    "runtime-config",
)
_REPEATED = ("service-account-issuer", "service-account-key-file")  # Their values may hold commas.
_SWITCHES = ("anonymous-auth", "enable-garbage-collector")
# The server behaves as these values say, and cannot do otherwise.
_FIXED = {
    "allow-privileged": "true",
    "emulated-version": "1.34",
    "enable-bootstrap-token-auth": "false",
    "insecure-port": "0",
    "kubernetes-service-node-port": "0",
    "service-account-extend-token-expiration": "true",
    "service-account-lookup": "true",
}
# These tune kube-apiserver, or concern what no suite can reach here: etcd, kubelets, peers and aggregated servers.
_IGNORED = """
    advertise-address aggregator-reject-forwarding-redirect allow-metric-labels* audit-log-* audit-webhook-batch-*
    authentication-token-webhook-cache-ttl authorization-webhook-cache-* contention-profiling coordinated-leadership-*
    debug-socket-path default-watch-cache-size delete-collection-workers disable-http2-serving disabled-metrics
    enable-aggregator-routing enable-priority-and-fairness encryption-provider-config* endpoint-reconciler-type etcd-*
    external-hostname goaway-chance http2-max-streams-per-connection insecure-bind-address kubelet-*
    lease-reuse-duration-seconds livez-grace-period log-* logging-format logtostderr max-connection-bytes-per-sec
    max-*requests-inflight min-request-timeout peer-* permit-*-sharing profiling proxy-client-* request-timeout
    show-hidden-metrics-for-version shutdown-* storage-backend storage-initialization-timeout storage-media-type
    tls-cipher-suites tls-min-version tracing-config-file v vmodule watch-cache*
""".split()  # noqa: SIM905


class Refused(Exception):
    """A flag that would change the answers in a way that this server cannot."""

    def __init__(self, flag: str, reason: str, item: str = "") -> None:
        super().__init__(
            f"controlplane cannot honour --{flag}: {reason}. To run without it, set {IGNORE_VARIABLE}={item or flag}"
        )


def parse(arguments: Sequence[str]) -> Namespace:
    """Exits for `--help`, and for a flag that is refused."""
    waived = {name.strip().removeprefix("--") for name in os.environ.get(IGNORE_VARIABLE, "").split(",")}
    kept, keeps = [], True
    for argument in arguments:
        if argument.startswith("-"):  # Any other argument is the value of the flag before it.
            name = argument.lstrip("-").partition("=")[0]
            is_known = name in (*_HONOURED, *_LISTS, *_REPEATED, *_SWITCHES, *_FIXED, "help", "h", "version")
            keeps = is_known and name not in waived
            if not (is_known or name in waived or any(fnmatchcase(name, each) for each in _IGNORED)):
                sys.exit(f"error: {Refused(name, 'it has no such feature, or kube-apiserver 1.34 has no such flag')}")
        if keeps:
            kept.append(argument)
    flags = _parser().parse_args(kept)
    has_mode = bool(flags.authorization_mode) or "authorization-mode" in waived
    for items in (getattr(flags, name.replace("-", "_")) for name in _LISTS):
        items[:] = [item for item in items if item.partition("=")[0] not in waived]
    if has_mode and not flags.authorization_mode:  # With none, everyone could do anything.
        flags.authorization_mode = ["RBAC"]
    for name, value in _FIXED.items():
        if vars(flags)[name].lower().removeprefix("kube=") != value:
            sys.exit(f"error: {Refused(name, f'it always behaves as with {value}')}")
    return flags


def _parser() -> ArgumentParser:
    from controlplane.version import KUBERNETES_RELEASE

    parser = ArgumentParser(
        prog="kube-apiserver",
        usage="%(prog)s [FLAG...]",
        description="controlplane in the place of kube-apiserver. It takes the flags below with their usual meaning,"
        " ignores those that only tune kube-apiserver, and refuses all others.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"Kubernetes v{KUBERNETES_RELEASE}+controlplane")
    for name, default in _HONOURED.items():
        parser.add_argument(f"--{name}", default=default, metavar="VALUE", help=default and f"(default: {default})")
    for name in _LISTS:
        parser.add_argument(f"--{name}", action="extend", type=_items, default=[], metavar="VALUE,...")
    for name in _REPEATED:
        parser.add_argument(f"--{name}", action="append", default=[], metavar="VALUE", help="(repeatable)")
    for name in _SWITCHES:
        parser.add_argument(f"--{name}", nargs="?", type=boolean, const=True, default=True, metavar="BOOL")
    for name, value in _FIXED.items():  # envtest passes --insecure-port to a server whose help lists it.
        parser.add_argument(f"--{name}", dest=name, nargs="?", const="true", default=value, help=SUPPRESS)
    return parser


def _items(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ArgumentTypeError(f"{text!r} must be true or false")
    return text.lower() in ("true", "t", "1")

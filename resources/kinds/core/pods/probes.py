"""Validation of a container's probes and lifecycle hooks."""

import re

from resources.kinds.core import rules
from resources.kinds.core.pods.spec import PROBES
from resources.kinds.core.rules import Rule, each, fields, holds, one_of
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.network import validate_port, validate_port_or_name
from resources.machinery.validation import Errors, validate_non_negative

_HEADER_NAME = re.compile(r"[-A-Za-z0-9]+")
_header = holds(lambda header: _HEADER_NAME.fullmatch(header["name"]), "its name must be letters, digits and '-'")
_ACTIONS: dict[str, Rule] = {
    "exec": fields("command"),
    "httpGet": fields(
        port=validate_port_or_name, scheme=one_of("HTTP", "HTTPS"), httpHeaders=each(_header, indexed=False)
    ),
    "tcpSocket": fields(port=validate_port_or_name),
    "grpc": fields(port=validate_port),
}
_timing = fields(
    initialDelaySeconds=validate_non_negative,
    timeoutSeconds=validate_non_negative,
    periodSeconds=validate_non_negative,
    successThreshold=validate_non_negative,
    failureThreshold=validate_non_negative,
    terminationGracePeriodSeconds=rules.positive,
)
_kills = fields(successThreshold=holds(lambda count: count == 1, "must be 1"))
_only_reports = fields(
    terminationGracePeriodSeconds=holds(lambda _: False, "a readiness probe ends nothing, so it has no grace period")
)


def validate_probes_and_hooks(container: Object, path: Path, grace_period: int) -> Errors:
    for name in PROBES:
        if name in container:
            probe, here = container[name], path.child(name)
            yield from _validate_handler(probe, here, _ACTIONS)
            yield from _timing(probe, here)
            yield from (_only_reports if name == "readinessProbe" else _kills)(probe, here)
    for name, hook in container.get("lifecycle", {}).items():
        why = f"must last from 0 seconds to the pod's grace period of {grace_period}"
        sleep = holds(lambda action: 0 <= action["seconds"] <= grace_period, why)
        yield from _validate_handler(hook, path.child("lifecycle", name), _ACTIONS | {"sleep": sleep})


def _validate_handler(handler: Object, path: Path, actions: dict[str, Rule]) -> Errors:
    chosen = [name for name in actions if name in handler]
    if not chosen:
        yield field.required(path, "needs an action, such as exec or httpGet")
        return
    yield from actions[chosen[0]](handler[chosen[0]], path.child(chosen[0]))
    yield from rules.forbid(handler, chosen[1:], path, f"cannot be used together with {chosen[0]}")

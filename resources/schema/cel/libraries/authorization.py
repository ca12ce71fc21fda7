"""The `authorizer` of admission expressions. A check is built up as JSON, and `check` puts it to `decide`."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

import orjson

from resources.schema.cel.libraries.overloads import metered, overload
from resources.schema.cel.runtime import Frame, opaque

AUTHORIZER = "kubernetes.authorization.Authorizer"
RESOURCE_CHECK = "kubernetes.authorization.ResourceCheck"
_PATH_CHECK = "kubernetes.authorization.PathCheck"
_GROUP_CHECK = "kubernetes.authorization.GroupCheck"
_DECISION = "kubernetes.authorization.Decision"
_CHECK_COST = 350_000  # as in Kubernetes, which allows an expression two checks

# Set around an evaluation.
decide: ContextVar[Callable[[dict[str, str]], bool]] = ContextVar("decide")


def _with(key: str, check: bytes, value: str) -> bytes:
    if key in ("path", "resource") and not value.strip():
        raise ValueError(f"the {key} of an authorization check may not be empty")
    return orjson.dumps({**orjson.loads(bytes(check)), key: value})


def _service_account(_: bytes, namespace: str, name: str) -> bytes:
    return orjson.dumps({"accountNamespace": namespace, "accountName": name})


def _check(frame: Frame, check: bytes, verb: str) -> bytes:
    frame.charge(_CHECK_COST)
    if (decider := decide.get(None)) is None:
        raise ValueError("there is no authorizer here")
    return opaque(_DECISION)(orjson.dumps(decider({**orjson.loads(bytes(check)), "verb": verb})))


OVERLOADS = [
    overload(f"{AUTHORIZER} .serviceAccount(string, string) -> {AUTHORIZER}", _service_account),
    overload(f"{AUTHORIZER} .path(string) -> {_PATH_CHECK}", partial(_with, "path")),
    overload(f"{AUTHORIZER} .group(string) -> {_GROUP_CHECK}", partial(_with, "group")),
    overload(f"{_GROUP_CHECK} .resource(string) -> {RESOURCE_CHECK}", partial(_with, "resource")),
    *(
        overload(f"{RESOURCE_CHECK} .{key}(string) -> {RESOURCE_CHECK}", partial(_with, key))
        for key in ("subresource", "namespace", "name", "fieldSelector", "labelSelector")
    ),
    *(metered(f"{kind} .check(string) -> {_DECISION}", _check) for kind in (_PATH_CHECK, RESOURCE_CHECK)),
    overload(f"{_DECISION} .allowed() -> bool", lambda decision: decision == b"true"),
    overload(f"{_DECISION} .reason() -> string", lambda decision: "it is granted" if decision == b"true" else ""),
    # The authorizer is in this process, so it always reaches a decision.
    overload(f"{_DECISION} .errored() -> bool", lambda _: False),
    overload(f"{_DECISION} .error() -> string", lambda _: ""),
]

"""Builds the events. None holds a body, or any header but the caller's address and program."""

import ipaddress
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_from_bytes

import orjson
from django.db import transaction

from controlplane.audit import log
from controlplane.config import proxies
from controlplane.context import plane_of
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS
from resources.registry.access import Access
from resources.registry.context import Context, new_request_id
from resources.registry.options import DeleteOptions
from resources.storage.backends.borrowed import Borrowed

if TYPE_CHECKING:
    from controlplane.app import ControlPlane

# Of an ASGI request, with its `plane`, its `request_id` and the time that it was `received`. Its `path` is without the
# `prefix` under which the project serves the API.
Scope = Mapping[str, Any]

STARTED, COMPLETE = "ResponseStarted", "ResponseComplete"
DECISION = "authorization.k8s.io/decision"
DELETE_OPTIONS = "audit.controlplane/delete-options"

_READS = ("get", "list")
_LONGEST_TEXT = 1024
_LONGEST_URI = 8192
_MOST_FORWARDERS = 16
_PRINTABLE = bytes(range(0x21, 0x7F))


def record_change(
    plane: "ControlPlane", actor: str, verb: str, resource: str, name: str, annotations: dict[str, str]
) -> None:
    """Record what a command did to something that the API does not serve, such as a user."""
    if path := plane.audit_log.location():
        event = _event(new_request_id(), time.time(), COMPLETE, {"code": 200}) | {
            "verb": verb,
            "user": {"username": actor},
            "objectRef": {"resource": resource, "name": name},
            "annotations": annotations,
        }
        log.append(path, event)


@contextmanager
def recorded(context: Context, access: Access, scope: Scope | None = None) -> Iterator[None]:
    """Authorize the block and record it, as one use of a verb by the context's user, with the outcome that it has.

    It is for writes through `Client.of(context)` on a person's behalf. `scope` is the request that asked for it.
    """
    received, status = time.time(), {"code": 500}
    asked, context.access = context.access, access
    try:
        context.annotations[DECISION] = "forbid"
        context.require(access)
        context.annotations[DECISION] = "allow"
        yield
        status = {"code": 201 if access.verb == "create" else 200}
    except StatusError as error:
        status = error.status
        raise
    finally:
        record = partial(record_uses, plane_of(context), [(replace(context), status)], received, scope)
        if status["code"] < 400 and access.verb not in _READS and isinstance(context.store.backend, Borrowed):
            transaction.on_commit(record, context.store.alias)  # The caller's transaction may yet be rolled back.
        else:
            record()
        context.access = asked  # or the request's own event would record the same use again


def record_uses(
    plane: "ControlPlane", outcomes: Iterable[tuple[Context, Object]], received: float, scope: Scope | None = None
) -> None:
    """Record the `access` of each context, with the Status that it ended in."""
    if path := plane.audit_log.location():
        for context, status in outcomes:
            event = _event(context.request_id, received, COMPLETE, status)
            log.append(path, _with_context(event | (_origin(scope) if scope else {}), context))


def record_request(scope: Scope, context: Context | None, stage: str, status: Object) -> None:
    """A request that could not be read has no context."""
    if path := scope["plane"].audit_log.path:
        event = _event(scope["request_id"], scope["received"], stage, status) | _origin(scope)
        log.append(path, _with_context(event, context) if context else event)


def _event(audit_id: str, received: float, stage: str, status: Object) -> Object:
    outcome = {name: status[name][:_LONGEST_TEXT] for name in ("status", "message", "reason") if name in status}
    return {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": audit_id,
        "stage": stage,
        "requestURI": "",
        "verb": "",
        "user": {},
        "responseStatus": {"metadata": {}, **outcome, "code": status["code"]},
        "requestReceivedTimestamp": _micro_time(received),
        "stageTimestamp": _micro_time(time.time()),
    }


def _micro_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def _origin(scope: Scope) -> Object:
    headers, trusted = dict(scope["headers"]), scope["plane"].config.trusted_proxies
    uri = b"?".join(filter(None, (scope["raw_path"], scope["query_string"])))
    origin = {
        "requestURI": quote_from_bytes(uri[:_LONGEST_URI], _PRINTABLE),
        "verb": scope["method"].lower(),
        "sourceIPs": proxies.route(scope, trusted) if trusted else [*_forwarders(headers), scope["client"][0]],
    }
    if agent := headers.get(b"user-agent"):
        origin["userAgent"] = agent[:_LONGEST_TEXT].decode(errors="replace")
    return origin


def _forwarders(headers: Mapping[bytes, bytes]) -> Iterator[str]:
    """What the caller claims, which is why the address of the connection always comes last."""
    for name in (b"x-forwarded-for", b"x-real-ip"):
        for claim in headers[name][:_LONGEST_TEXT].split(b",")[:_MOST_FORWARDERS] if name in headers else ():
            with suppress(ValueError):
                yield str(ipaddress.ip_address(claim.strip().decode()))


def _with_context(event: Object, context: Context) -> Object:
    if event["responseStatus"]["code"] != 401 or DECISION in context.annotations:
        event["user"] = (context.impersonator or context.user).info
    if context.impersonator:
        event["impersonatedUser"] = context.user.info
    if access := context.access:
        event["verb"] = access.verb
        if not access.path:
            event["objectRef"] = _reference(access, context.created_name)
        if access.resource == SECRETS.resource:
            # It may quote a body that was too broken to tell which of its parts are the values.
            event["responseStatus"].pop("message", None)
    annotations = dict(context.annotations)
    if context.delete_options:
        annotations[DELETE_OPTIONS] = _delete_options(context.delete_options)
    return event | {"annotations": annotations} if annotations else event


def _reference(access: Access, created_name: str) -> Object:
    fields = {
        "resource": access.resource,
        "namespace": access.namespace,
        "name": access.name or created_name,
        "apiGroup": access.group,
        "apiVersion": access.version,
        "subresource": access.subresource,
    }
    return {field: value[:_LONGEST_TEXT] for field, value in fields.items() if value}


def _delete_options(options: DeleteOptions) -> str:
    fields = {
        "gracePeriodSeconds": options.grace_period_seconds,
        "preconditions": _given({"uid": options.uid, "resourceVersion": options.resource_version}) or None,
        "orphanDependents": options.orphan_dependents,
        "propagationPolicy": options.propagation_policy,
        "dryRun": options.dry_run or None,
    }
    return orjson.dumps(_given(fields)).decode()[:_LONGEST_TEXT]


def _given(fields: Object) -> Object:
    return {name: value for name, value in fields.items() if value is not None}

"""Records core Events. A repeat raises the count of the first, even across restarts, since its name is a digest."""

import hashlib
import logging
from dataclasses import replace
from enum import StrEnum

from controlplane.context import plane_of
from resources.client import Client
from resources.machinery import meta
from resources.machinery.errors import Forbidden, NotFound
from resources.machinery.meta import Object
from resources.machinery.names import EVENTS, GroupVersionResource, ObjectKey
from resources.registry.context import Context
from resources.storage.rows import Change

FAILURE_REASON = "ExtensionFailed"
LONGEST_MESSAGE = 1024
LONGEST_NAME_PREFIX = 200

logger = logging.getLogger(__name__)


class EventType(StrEnum):
    NORMAL = "Normal"
    WARNING = "Warning"


def record(
    client: Client, component: str, subject: Object, kind: EventType, reason: str, message: str, *, once: bool = False
) -> None:
    """With `once`, it describes a state, so a repeat is not counted."""
    metadata, message, now = subject["metadata"], message[:LONGEST_MESSAGE], meta.timestamp()
    uid = metadata.get("uid", subject["kind"])  # An object whose create failed has none.
    digest = hashlib.sha256("\0".join((uid, component, kind, reason, message)).encode()).hexdigest()
    key = ObjectKey(metadata.get("namespace", "default"), f"{metadata['name'][:LONGEST_NAME_PREFIX]}.{digest[:16]}")
    identity = {name: metadata[name] for name in ("namespace", "name", "uid", "resourceVersion") if name in metadata}
    first = {
        "metadata": key._asdict(),
        "involvedObject": {"apiVersion": subject["apiVersion"], "kind": subject["kind"], **identity},
        "type": kind.value,
        "reason": reason,
        "message": message,
        "source": {"component": component},
        "reportingComponent": component,
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }

    def write(client: Client) -> None:
        if (earlier := client.get_or_none(EVENTS, key)) is None:
            client.create(EVENTS, meta.clone(first))
        elif not once:
            client.update(EVENTS, earlier | {"count": earlier.get("count", 1) + 1, "lastTimestamp": now})

    try:
        client.atomically(write)
    except (Forbidden, NotFound) as refusal:
        # A namespace that is being deleted takes no events, and that must not stop the work they describe.
        logger.info("%s could not record %s: %s", component, reason, refusal)


def record_failure(
    client: Client, component: str, resource: GroupVersionResource, key: ObjectKey, message: str
) -> None:
    """Show on an object, or under the name that it would have had, that some code raised. This never raises."""

    def new_context() -> Context:  # The plugin that failed might fail on the Event too.
        return replace(client.new_context(), admission=plane_of(client).admission.built_in)

    if resource.resource == EVENTS.resource:
        return
    try:
        kind = client.catalog[resource].kind
        metadata = {name: value for name, value in key._replace(name=key.name or "unnamed")._asdict().items() if value}
        unstored = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata}
        subject = client.get_or_none(resource, key) or unstored
        record(
            Client(client.plane, new_context, client.cause),
            component,
            subject,
            EventType.WARNING,
            FAILURE_REASON,
            message,
        )
    except Exception as error:
        logger.warning("%s could not record its failure on %r: %s", component, str(key), type(error).__name__)


def is_about_failure(change: Change) -> bool:
    """Such a change must not wake the controller that failed, or it would fail again at once, and for ever."""
    return change.resource == EVENTS.group_resource and change.object.get("reason") == FAILURE_REASON

"""Records core Events. A repeat raises the count of the first, even across restarts, since its name is a digest."""

import hashlib
import logging
from enum import StrEnum

from resources.client import Client
from resources.machinery import meta
from resources.machinery.errors import Forbidden, NotFound
from resources.machinery.meta import Object
from resources.machinery.names import EVENTS, ObjectKey

LONGEST_MESSAGE = 1024
LONGEST_NAME_PREFIX = 200

logger = logging.getLogger(__name__)


class EventType(StrEnum):
    NORMAL = "Normal"
    WARNING = "Warning"


def record(client: Client, component: str, subject: Object, kind: EventType, reason: str, message: str) -> None:
    metadata, message, now = subject["metadata"], message[:LONGEST_MESSAGE], meta.timestamp()
    digest = hashlib.sha256("\0".join((metadata["uid"], component, kind, reason, message)).encode()).hexdigest()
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
        if earlier := client.get_or_none(EVENTS, key):
            client.update(EVENTS, earlier | {"count": earlier.get("count", 1) + 1, "lastTimestamp": now})
        else:
            client.create(EVENTS, meta.clone(first))

    try:
        client.atomically(write)
    except (Forbidden, NotFound) as refusal:
        # A namespace that is being deleted takes no events, and that must not stop the work they describe.
        logger.info("%s could not record %s: %s", component, reason, refusal)

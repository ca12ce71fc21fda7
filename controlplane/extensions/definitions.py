"""Applies an extension's definition, unless that would undo a later release or lose stored data.

Releases have no numbers here. A definition is known by the digest of its `spec`, and an annotation on the stored
definition lists the digests that it has had, oldest first. One that comes before the stored one is superseded.
"""

import hashlib
import logging
import shlex

import orjson
from django.core.exceptions import ImproperlyConfigured

from controlplane.config.variables import Variable
from controlplane.extensions.kind import Kind
from controlplane.extensions.losses import dropped_versions, losses
from resources.client import Client
from resources.kinds.apiextensions.strategy import default_definition
from resources.machinery import meta
from resources.machinery.errors import NotFound
from resources.machinery.meta import Object
from resources.machinery.names import CUSTOM_RESOURCE_DEFINITIONS, ObjectKey
from resources.schema.base import WrongShape
from resources.storage import history
from resources.storage.query import Query, any_of, none_of
from resources.storage.store import Store

ANNOTATION = "controlplane.internal/definition-history"
ALLOW_LOSS_FLAG = "--allow-data-loss"
_DEFINITIONS = CUSTOM_RESOURCE_DEFINITIONS.group_resource
_MOST_DIGESTS = 1000

logger = logging.getLogger(__name__)


def apply_at_start(client: Client, extension: str, kind: Kind) -> None:
    """Where the stored definition has to stay, log why, and name the command that would replace it."""
    name, own = kind.resource.group_resource, _own_digest(client, kind)
    command = f"controlplane definitions apply {shlex.quote(extension)}"

    def apply_if_safe(client: Client) -> str:
        stored = _read(client, name)
        if stored and _digest(stored) == own:
            client.apply(CUSTOM_RESOURCE_DEFINITIONS, kind.definition, force=True)  # Its labels may have changed.
            return ""
        # Under `dev`, an earlier definition is an edit that was undone.
        past = _past(client.store, stored) if stored and not Variable.DEV_PORT_FILE.text else []
        if stored and own in past and past.index(own) < past.index(_digest(stored)):
            return f"has been superseded. To go back to it, run `{command}`"
        if stored and (lost := losses(client.store, stored, kind)):
            return f"would lose data: {'; '.join(lost)}. To accept that, run `{command} {ALLOW_LOSS_FLAG}`"
        _apply(client, kind, stored)
        return ""

    if why := client.atomically(apply_if_safe):
        logger.warning(
            "Serving the stored definition of %s, because the one in the extension %s %s.", name, extension, why
        )


def losses_from(client: Client, kind: Kind) -> list[str]:
    """What `replace` would lose. It raises if the definition would be refused for another reason."""
    stored = _read(client, kind.resource.group_resource)
    definition = _with_dropped_versions(kind.definition, stored) if stored else kind.definition
    client.apply(CUSTOM_RESOURCE_DEFINITIONS, definition, force=True, dry_run=True)
    return losses(client.store, stored, kind) if stored else []


def replace(client: Client, kind: Kind) -> None:
    """Make this the latest definition, whatever that loses. If it is interrupted, it can be run again."""
    name = kind.resource.group_resource
    stored = _read(client, name)
    if stored and (dropped := dropped_versions(stored, kind.definition)):
        # A version cannot go while objects are stored in it.
        interim = Kind(_with_dropped_versions(kind.definition, stored))
        client.atomically(lambda client: _apply(client, interim, _read(client, name)))
        _rewrite_objects(client, name)
        kept = [version for version in stored["status"]["storedVersions"] if version not in dropped]
        status = {"storedVersions": list(dict.fromkeys([*kept, kind.resource.version]))}
        client.patch(CUSTOM_RESOURCE_DEFINITIONS, ObjectKey("", name), {"status": status}, subresource="status")
    client.atomically(lambda client: _apply(client, kind, _read(client, name)))


def migrate(client: Client, kind: Kind) -> int:
    """Rewrite every object in the storage version, which then is the only stored one. Returns how many there are."""
    name, version = kind.resource.group_resource, kind.resource.version
    stored = _read(client, name)
    if not stored or _digest(stored) != _own_digest(client, kind):
        raise ImproperlyConfigured(
            f"the stored definition of {name} is not this extension's; serve it, or run `definitions apply`"
        )
    count = _rewrite_objects(client, name)

    def finish(client: Client) -> None:
        if _digest(_read(client, name) or stored) != _digest(stored):
            raise ImproperlyConfigured(f"the definition of {name} changed meanwhile; run this again")
        status = {"status": {"storedVersions": [version]}}
        client.patch(CUSTOM_RESOURCE_DEFINITIONS, ObjectKey("", name), status, subresource="status")

    client.atomically(finish)
    return count


def _rewrite_objects(client: Client, name: str) -> int:
    """Any write moves an object to the storage version."""
    outcomes = client.each(client.keys(Query(name)), lambda client, target: bool(client.patch(*target, {})))
    for outcome in outcomes:
        if isinstance(outcome, Exception) and not isinstance(outcome, NotFound):
            raise outcome
    return outcomes.count(True)


def _with_dropped_versions(definition: Object, stored: Object) -> Object:
    dropped = dropped_versions(stored, definition)
    if not dropped:
        return definition
    leaving = [version | {"storage": False} for version in stored["spec"]["versions"] if version["name"] in dropped]
    changed = {"versions": [*definition["spec"]["versions"], *leaving], "conversion": stored["spec"]["conversion"]}
    return definition | {"spec": definition["spec"] | changed}


def _read(client: Client, name: str) -> Object | None:
    """In a transaction, the definition must be unchanged at commit, since two releases may start at the same time."""
    stored = client.get_or_none(CUSTOM_RESOURCE_DEFINITIONS, ObjectKey("", name))
    if client.transaction:
        query = Query(_DEFINITIONS, "", name, revision=int(stored["metadata"]["resourceVersion"]) if stored else None)
        client.transaction.guard(any_of(query) if stored else none_of(query))
    return stored


def _apply(client: Client, kind: Kind, stored: Object | None) -> None:
    past = _past(client.store, stored) if stored else []
    applied = client.apply(CUSTOM_RESOURCE_DEFINITIONS, kind.definition, force=True)
    # The two digests differ if another field manager has added to the spec.
    digests = _by_last_use([*past, _digest(applied), _own_digest(client, kind)])[-_MOST_DIGESTS:]
    # As a patch, so that the next apply, which does not name the annotation, leaves it there.
    change = {"metadata": {"annotations": {ANNOTATION: ",".join(digests)}}}
    client.patch(CUSTOM_RESOURCE_DEFINITIONS, meta.key_of(applied), change)


def _past(store: Store, stored: Object) -> list[str]:
    """The digests that a definition has had, its present one among them. With no annotation, the log tells."""
    if recorded := meta.dig(stored, "metadata", "annotations", ANNOTATION):
        digests: list[str] = recorded.split(",")
    else:
        entries = reversed(history.entries_of(store, _DEFINITIONS, meta.key_of(stored)))
        digests = _by_last_use([_digest(each.row.parse()) for each in entries if each.uid == stored["metadata"]["uid"]])
    return list(dict.fromkeys([*digests, _digest(stored)]))


def _by_last_use(digests: list[str]) -> list[str]:
    return list(dict.fromkeys(reversed(digests)))[::-1]


def _own_digest(client: Client, kind: Kind) -> str:
    """The digest of the definition as it would be stored, with its defaults."""
    schema = client.catalog[CUSTOM_RESOURCE_DEFINITIONS].schema
    try:
        definition = schema.decode(kind.definition)[0]
    except WrongShape as error:
        raise ImproperlyConfigured(f"the definition of {kind.resource.group_resource} is malformed: {error}") from None
    default_definition(definition)
    return _digest(schema.normalize(definition))


def _digest(definition: Object) -> str:
    spec = meta.clone(definition["spec"])
    # A webhook's certificate authority is renewed without a release.
    (meta.dig(spec, "conversion", "webhook", "clientConfig") or {}).pop("caBundle", None)
    return hashlib.blake2b(orjson.dumps(spec, option=orjson.OPT_SORT_KEYS), digest_size=8).hexdigest()

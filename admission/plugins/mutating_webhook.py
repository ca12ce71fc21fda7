"""Lets the mutating webhooks that match a write patch its object, one after another."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from admission import versions
from admission.plugin import MutatingPlugin, Reinvocation
from admission.webhooks.call import WebhookCall
from admission.webhooks.hooks import Hook, Hooks, Match, match
from resources.client import Client
from resources.machinery import meta
from resources.machinery.errors import InternalError, StatusError, raise_if_invalid
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.names import MUTATING_WEBHOOK_CONFIGURATIONS, SECRETS, ObjectKey
from resources.machinery.patch.json_patch import apply_json_patch
from resources.machinery.webhooks import WebhookError
from resources.registry import decoding
from resources.registry.call import Call
from resources.registry.context import Attributes
from resources.schema.base import WrongShape
from resources.schema.custom import CustomSchema


class MutatingAdmissionWebhook(MutatingPlugin):
    reads = frozenset({MUTATING_WEBHOOK_CONFIGURATIONS})

    def __init__(self, client: Client, configuration: Mapping[str, Any]) -> None:
        super().__init__(client, configuration)
        self._hooks = Hooks(client.store, MUTATING_WEBHOOK_CONFIGURATIONS)

    def admit(self, attributes: Attributes) -> bool | Reinvocation:
        candidates = self._hooks.candidates(attributes)
        return _Rounds(candidates, attributes).first() if candidates else False


class _Rounds:
    """A webhook that asks for it is called a second time if the object has changed since its call."""

    def __init__(self, candidates: Sequence[tuple[int, Hook]], attributes: Attributes) -> None:
        self._candidates, self._attributes = candidates, attributes
        self._up_to_date: set[Hook] = set()
        self._behind: set[Hook] = set()
        self._left: Object = {}

    def first(self) -> bool | Reinvocation:
        if not self._run(0):
            return False
        self._left = meta.clone(self._attributes.object)
        return self._second

    def _second(self) -> None:
        if not meta.same(self._left, self._attributes.object):
            self._behind |= self._up_to_date
        self._run(1)

    def _run(self, round_number: int) -> bool:
        changed = False
        for position, hook in self._candidates:
            if (round_number and hook not in self._behind) or not (found := match(hook, self._attributes)):
                continue
            if _call(found, self._attributes, f"round_{round_number}_index_{position}"):
                self._behind |= self._up_to_date
                changed = True
            if hook.spec["reinvocationPolicy"] == "IfNeeded":
                self._up_to_date.add(hook)
        return changed


def _call(found: Match, attributes: Attributes, label: str) -> bool:
    """Returns whether the object changed."""
    call, key, changed = WebhookCall(found), f"mutation.webhook.admission.k8s.io/{label}", False
    try:
        if operations := call.finish(mutating=True):
            patched = _patched(found, operations)
            if changed := not meta.same(patched, found.shown.object):
                attributes.object = versions.convert_object(patched, found.shown, attributes.resource)
    except WebhookError as error:
        call.fail(error, f"failed-open.{key}")
    finally:
        record = {"configuration": found.hook.configuration, "webhook": found.hook.name, "mutated": changed}
        attributes.context.annotations[key] = orjson.dumps(record).decode()
    return changed


def _patched(found: Match, operations: list[Any]) -> Object:
    """Decoded, so that the next webhook sees defaults. No failure policy excuses a patch that cannot be applied."""
    shown, who = found.shown, f"admission webhook {show(found.hook.name)}"
    if not shown.object:
        raise InternalError.of(f"{who} returned a patch, but a delete has no object to change")
    resource = shown.context.catalog[shown.resource]
    key = ObjectKey(shown.namespace, shown.name)
    call = Call(shown.context, shown.transaction, resource, key, resource.subresources.get(shown.subresource))
    try:
        patched = apply_json_patch(meta.clone(shown.object), operations)
        decoded = decoding.with_defaults(call, patched)[0]
    except (StatusError, WrongShape) as error:
        why = "" if shown.resource == SECRETS else f": {error}"  # it may quote a value that the patch adds
        raise InternalError.of(f"{who} returned a patch that cannot be used{why}") from None
    _refuse_nulls(call, patched)
    return decoded


def _refuse_nulls(call: Call, patched: Object) -> None:
    """A client's null in a custom object is dropped. A webhook's is refused, in the parts that this write stores."""
    if not isinstance(call.schema, CustomSchema):
        return
    ignored = ("metadata", *call.strategy.options.reset_fields)
    written = {name: value for name, value in patched.items() if name not in ignored}
    raise_if_invalid(call.kind, call.key.name, call.schema.validate_nulls(written))

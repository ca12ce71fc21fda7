"""Asks all the validating webhooks that match a write, at the same time."""

from collections.abc import Mapping
from typing import Any

from admission.plugin import ValidatingPlugin
from admission.webhooks.call import WebhookCall
from admission.webhooks.hooks import Hooks, match
from resources.client import Client
from resources.machinery.errors import StatusError
from resources.machinery.names import VALIDATING_WEBHOOK_CONFIGURATIONS
from resources.machinery.webhooks import WebhookError
from resources.registry.context import Attributes


class ValidatingAdmissionWebhook(ValidatingPlugin):
    reads = frozenset({VALIDATING_WEBHOOK_CONFIGURATIONS})

    def __init__(self, client: Client, configuration: Mapping[str, Any]) -> None:
        super().__init__(client, configuration)
        self._hooks = Hooks(client.store, VALIDATING_WEBHOOK_CONFIGURATIONS)

    def validate(self, attributes: Attributes) -> None:
        if not (candidates := self._hooks.candidates(attributes)):
            return
        matches = [found for _, hook in candidates if (found := match(hook, attributes))]
        refusals = []
        # Each is heard out, since its warnings and annotations count even when another refuses.
        for position, call in enumerate([WebhookCall(found) for found in matches]):
            try:
                _hear(call, position)
            except StatusError as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]


def _hear(call: WebhookCall, position: int) -> None:
    try:
        call.finish(mutating=False)
    except WebhookError as error:
        call.fail(error, f"failed-open.validating.webhook.admission.k8s.io/round_0_index_{position}")

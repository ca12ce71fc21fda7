"""MutatingWebhookConfiguration and ValidatingWebhookConfiguration."""

from resources.kinds.admission_registration.matching import (
    FAILURE_POLICIES,
    MATCH_POLICIES,
    default_rule,
    validate_match_conditions,
    validate_rule,
)
from resources.kinds.cells import length_at
from resources.kinds.client_config import default_client_config, validate_client_config
from resources.kinds.kind import Kind
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import MUTATING_WEBHOOK_CONFIGURATIONS, VALIDATING_WEBHOOK_CONFIGURATIONS
from resources.machinery.validation import (
    Errors,
    validate_label_selector,
    validate_one_of,
    validate_version_names,
)
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy
from resources.schema.cel.admission import REQUEST_INPUTS

REVIEW_VERSIONS = ("v1", "v1beta1")
_SELECTORS = ("namespaceSelector", "objectSelector")
_CHOICES = {
    "failurePolicy": FAILURE_POLICIES,
    "matchPolicy": MATCH_POLICIES,
    "sideEffects": ("None", "NoneOnDryRun"),
    "reinvocationPolicy": ("IfNeeded", "Never"),
}


class WebhookConfigurationStrategy(Strategy):
    options = Options(namespaced=False, generation_fields=("webhooks",), allow_unconditional_update=False, cached=True)

    def __init__(self, **own_defaults: str) -> None:
        self._defaults = {"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": 10, **own_defaults}

    def default(self, obj: Object) -> None:
        for webhook in obj.get("webhooks", ()):
            for name, value in self._defaults.items():
                webhook.setdefault(name, value)
            for name in _SELECTORS:
                webhook.setdefault(name, {})
            default_client_config(webhook.setdefault("clientConfig", {}))
            for rule in webhook.get("rules", ()):
                default_rule(rule)

    def validate(self, obj: Object) -> Errors:
        names = set()
        for position, webhook in enumerate(obj.get("webhooks", ())):
            path = Path("webhooks").index(position)
            yield from _validate_webhook(webhook, path)
            if (name := webhook.get("name")) and name in names:
                yield field.duplicate(path.child("name"), name)
            names.add(name)


def _validate_webhook(webhook: Object, path: Path) -> Errors:
    yield from _validate_name(webhook.get("name", ""), path.child("name"))
    for position, rule in enumerate(webhook.get("rules", ())):
        yield from validate_rule(rule, path.child("rules").index(position))
    if webhook.get("sideEffects") is None:
        yield field.required(path.child("sideEffects"), "must be None or NoneOnDryRun")
    for name, choices in _CHOICES.items():
        if webhook.get(name) is not None:
            yield from validate_one_of(webhook[name], choices, path.child(name))
    if not 1 <= (seconds := webhook["timeoutSeconds"]) <= 30:
        yield field.invalid(path.child("timeoutSeconds"), seconds, "must be from 1 to 30")
    for name in _SELECTORS:
        yield from validate_label_selector(webhook[name], path.child(name))
    yield from validate_client_config(webhook["clientConfig"], path.child("clientConfig"))
    conditions = webhook.get("matchConditions")
    yield from validate_match_conditions(conditions, path.child("matchConditions"), REQUEST_INPUTS)
    yield from _validate_versions(webhook.get("admissionReviewVersions") or [], path.child("admissionReviewVersions"))


def _validate_name(name: str, path: Path) -> Errors:
    if not name:
        yield field.required(path)
    elif fault := syntax.dns_subdomain(name):
        yield field.invalid(path, name, fault)
    elif name.count(".") < 2:
        yield field.invalid(path, name, "must be a domain of three or more parts, as in check.example.com")


def _validate_versions(versions: list[str], path: Path) -> Errors:
    needed = f"must hold {' or '.join(REVIEW_VERSIONS)}"
    if not versions:
        yield field.required(path, needed)
        return
    yield from validate_version_names(versions, path)
    if set(versions).isdisjoint(REVIEW_VERSIONS):
        yield field.invalid(path, versions, needed)


_COLUMNS = (NAME, Column("Webhooks", length_at("webhooks"), "How many webhooks it holds.", "integer"), AGE)
KINDS = [
    Kind(MUTATING_WEBHOOK_CONFIGURATIONS, WebhookConfigurationStrategy(reinvocationPolicy="Never"), _COLUMNS),
    Kind(VALIDATING_WEBHOOK_CONFIGURATIONS, WebhookConfigurationStrategy(), _COLUMNS),
]

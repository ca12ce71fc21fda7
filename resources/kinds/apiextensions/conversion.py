"""Validation of `spec.conversion`. Its faults carry the field names that the older API had, as in Kubernetes."""

import base64

from resources.kinds.client_config import validate_client_config
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_one_of, validate_version_names

REVIEW_VERSIONS = ("v1", "v1beta1")

_STRATEGY = Path("spec.conversion.strategy")
_CONFIG = Path("spec.conversion.webhookClientConfig")
_VERSIONS = Path("spec.conversion.conversionReviewVersions")


def validate_conversion(spec: Object) -> Errors:
    strategy, webhook = spec["conversion"]["strategy"], spec["conversion"].get("webhook", {})
    config, versions = webhook.get("clientConfig"), webhook.get("conversionReviewVersions")
    if strategy:
        yield from validate_one_of(strategy, ("None", "Webhook"), _STRATEGY)
    else:
        yield field.required(_STRATEGY)
    if strategy != "None" and spec.get("preserveUnknownFields"):
        yield field.invalid(_STRATEGY, strategy, "must be None while spec.preserveUnknownFields is true")
    if strategy != "Webhook":
        if config is not None:
            yield field.forbidden(_CONFIG, "only the strategy Webhook takes one")
        if versions:
            yield field.forbidden(_VERSIONS, "only the strategy Webhook takes them")
        return
    if config is None:
        yield field.required(_CONFIG, "the strategy Webhook needs one")
    else:
        yield from validate_client_config(config, _CONFIG)
    yield from _validate_review_versions(versions)


def _validate_review_versions(versions: list[str] | None) -> Errors:
    if not versions:
        yield field.required(_VERSIONS)
        return
    yield from validate_version_names(versions, _VERSIONS)
    if set(versions).isdisjoint(REVIEW_VERSIONS):
        yield field.invalid(_VERSIONS, versions, f"must include {' or '.join(REVIEW_VERSIONS)}")


def validate_ca_bundle_update(spec: Object, old_spec: Object) -> Errors:
    """Installers ship a placeholder that is filled in later, so a bad bundle is refused only as a step back."""
    if spec["conversion"]["strategy"] == "Webhook" and _has_bad_bundle(spec) and not _has_bad_bundle(old_spec):
        yield field.invalid(_CONFIG.child("caBundle"), field.OMITTED, "must hold certificates in PEM form")


def _has_bad_bundle(spec: Object) -> bool:
    if not (bundle := meta.dig(spec, "conversion", "webhook", "clientConfig", "caBundle")):
        return False
    from cryptography import x509

    try:
        x509.load_pem_x509_certificates(base64.b64decode(bundle))
    except (ValueError, x509.InvalidVersion):
        return True
    return False

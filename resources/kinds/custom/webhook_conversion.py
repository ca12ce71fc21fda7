"""Converts custom objects between versions by a ConversionReview. Of metadata, only labels and annotations change."""

import uuid
from collections.abc import Mapping

from resources.machinery import meta, webhooks
from resources.machinery.errors import StatusError
from resources.machinery.field import show
from resources.machinery.meta import Object, dig
from resources.machinery.validation import METADATA, validate_annotations, validate_labels
from resources.machinery.webhooks import WebhookError

TIMEOUT_SECONDS = 30
REVIEW_VERSIONS = ("v1", "v1beta1")
_CHANGEABLE = {"labels": validate_labels, "annotations": validate_annotations}


class ConversionFailed(StatusError):
    """Kubernetes answers with a 500 that has no reason."""


def convert(services: Mapping[str, str], webhook: Object, objects: list[Object], api_version: str) -> list[Object]:
    """`webhook` is a definition's `spec.conversion.webhook`. Objects already in that version are not sent."""
    foreign = [obj for obj in objects if obj["apiVersion"] != api_version]
    if not foreign:
        return objects
    try:
        replies = _review(services, webhook, foreign, api_version)
        converted = iter([_checked(*pair, api_version) for pair in zip(foreign, replies, strict=True)])
    except WebhookError as error:
        source = f"{foreign[0]['apiVersion']}, Kind={foreign[0]['kind']}"
        raise ConversionFailed(f"conversion webhook for {source} failed: {error}") from None
    return [obj if obj["apiVersion"] == api_version else next(converted) for obj in objects]


def _review(services: Mapping[str, str], webhook: Object, objects: list[Object], api_version: str) -> list[object]:
    version = next((each for each in webhook.get("conversionReviewVersions", ()) if each in REVIEW_VERSIONS), None)
    if version is None:
        raise WebhookError(f"it takes none of the ConversionReview versions {', '.join(REVIEW_VERSIONS)}")
    envelope, uid = {"kind": "ConversionReview", "apiVersion": f"apiextensions.k8s.io/{version}"}, str(uuid.uuid4())
    request = {"uid": uid, "desiredAPIVersion": api_version, "objects": objects}
    reply = webhooks.call(services, webhook["clientConfig"], envelope | {"request": request}, TIMEOUT_SECONDS)

    if not isinstance(response := reply.get("response"), dict):
        raise WebhookError("its reply has no response")
    if version == "v1":  # v1beta1 asks for none of this
        for field, wanted in envelope.items():
            _expect(field, reply.get(field), wanted)
        _expect("response.uid", response.get("uid"), uid)
    if dig(response, "result", "status") != "Success":
        raise WebhookError(str(dig(response, "result", "message") or 'response.result.status is not "Success"'))
    converted = response.get("convertedObjects")
    if not isinstance(converted, list) or len(converted) != len(objects):
        raise WebhookError(f"response.convertedObjects must hold as many objects as were sent, {len(objects)}")
    return converted


def _expect(field: str, found: object, wanted: str) -> None:
    if (found or "") != wanted:
        raise WebhookError(f"{field} must be {show(wanted)}, not {show(found)}")


def _checked(original: Object, converted: object, api_version: str) -> Object:
    if not isinstance(converted, dict) or not isinstance(returned := converted.get("metadata"), dict):
        raise WebhookError("a converted object must be an object with metadata")
    metadata = dict(original.get("metadata", {}))
    _expect("a converted object's apiVersion", converted.get("apiVersion"), api_version)
    _expect("a converted object's kind", converted.get("kind"), original["kind"])
    for field in ("name", "namespace", "uid"):
        _expect(f"a converted object's metadata.{field}", returned.get(field), metadata.get(field, ""))
    for field, validate in _CHANGEABLE.items():
        value = returned.get(field)
        if value is not None and value != metadata.get(field):
            if not isinstance(value, dict) or not all(isinstance(each, str) for each in value.values()):
                raise WebhookError(f"a converted object's metadata.{field} must map names to strings")
            if error := next(iter(validate(value, METADATA.child(field))), None):
                raise WebhookError(f"a converted object is invalid: {error}")
        meta.put(metadata, field, value or None)
    return converted | {"metadata": metadata}

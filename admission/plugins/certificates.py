"""Who may approve or sign a request for a given signer, and which subject nobody may ask for."""

import base64

from admission.plugin import ValidatingPlugin
from resources.machinery import meta
from resources.machinery.errors import Forbidden
from resources.machinery.field import show
from resources.machinery.names import GroupVersionResource
from resources.registry.access import MASTERS, Access
from resources.registry.context import Attributes, Operation

SIGNING_REQUESTS = GroupVersionResource("certificates.k8s.io", "v1", "certificatesigningrequests")
CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client"


class CertificateApproval(ValidatingPlugin):
    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        return (operation, resource, subresource) == (Operation.UPDATE, SIGNING_REQUESTS, "approval")

    def validate(self, attributes: Attributes) -> None:
        _require_on_signer("approve", attributes)


class CertificateSigning(ValidatingPlugin):
    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        return (operation, resource, subresource) == (Operation.UPDATE, SIGNING_REQUESTS, "status")

    def validate(self, attributes: Attributes) -> None:
        new, old = attributes.object["status"], attributes.old_object["status"]
        if any(new.get(name) != old.get(name) for name in ("certificate", "conditions")):
            _require_on_signer("sign", attributes)


class CertificateSubjectRestriction(ValidatingPlugin):
    """RBAC cannot take anything from `system:masters`, so a client certificate for it could never be revoked."""

    operations = frozenset({Operation.CREATE})
    resources = frozenset({SIGNING_REQUESTS})

    def validate(self, attributes: Attributes) -> None:
        spec = attributes.object["spec"]
        if spec.get("signerName") != CLIENT_SIGNER:
            return
        from cryptography import x509  # It is slow to import, and few servers see a signing request.

        try:
            subject = x509.load_pem_x509_csr(base64.b64decode(spec.get("request") or "")).subject
        except (ValueError, TypeError, x509.InvalidVersion):
            raise Forbidden.of(SIGNING_REQUESTS, attributes.name, "the request's subject cannot be read") from None
        if any(each.value == MASTERS for each in subject.get_attributes_for_oid(x509.NameOID.ORGANIZATION_NAME)):
            why = f"the signer {CLIENT_SIGNER} may not be asked for a certificate of the group {MASTERS}"
            raise Forbidden.of(SIGNING_REQUESTS, attributes.name, why)


def _require_on_signer(verb: str, attributes: Attributes) -> None:
    """A role names the signer, or all those of its domain as `example.com/*`."""
    signer = meta.dig(attributes.old_object, "spec", "signerName") or ""
    for name in (signer, f"{signer.partition('/')[0]}/*"):
        if attributes.context.allows(Access(verb, SIGNING_REQUESTS.group, "*", "signers", name=name)):
            return
    why = f"user not permitted to {verb} requests with signerName {show(signer)}"
    raise Forbidden.of(SIGNING_REQUESTS, attributes.name, why)

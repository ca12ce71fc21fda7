"""CertificateSigningRequest. Nothing here signs one.

The spec never changes. Only `approval` can approve or deny a request, and only `status` can attach a certificate.
"""

import base64
from typing import TYPE_CHECKING

from resources.kinds.cells import value_at
from resources.kinds.core import rules
from resources.kinds.kind import Kind
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors, validate_changes
from resources.registry.columns import AGE, NAME, Column, human_duration
from resources.registry.strategy import Options, StatusStrategy, reads

if TYPE_CHECKING:
    from resources.registry.call import Call

VERDICTS = ("Denied", "Approved")
CONDITIONS = Path("status.conditions")
_USAGES = (
    *("any", "cert sign", "client auth", "code signing", "content commitment", "crl sign", "data encipherment"),
    *("decipher only", "digital signature", "email protection", "encipher only", "ipsec end system", "ipsec tunnel"),
    *("ipsec user", "key agreement", "key encipherment", "microsoft sgc", "netscape sgc", "ocsp signing", "s/mime"),
    *("server auth", "signing", "timestamping"),
)


def _request(encoded: str, path: Path) -> Errors:
    from cryptography import exceptions, x509  # It is slow to import, and few servers need it.

    try:
        is_signed = x509.load_pem_x509_csr(base64.b64decode(encoded)).is_signature_valid
    except (ValueError, x509.InvalidVersion, exceptions.UnsupportedAlgorithm):
        is_signed = False
    if not is_signed:
        yield field.invalid(path, field.OMITTED, "must be a PEM block CERTIFICATE REQUEST, signed with its own key")


def _certificate(encoded: str, path: Path) -> Errors:
    from cryptography import x509

    try:
        text = base64.b64decode(encoded)
        is_chain = len(x509.load_pem_x509_certificates(text)) == text.count(b"-----BEGIN ")
    except (ValueError, x509.InvalidVersion):
        is_chain = False
    if not is_chain:
        yield field.invalid(path, field.OMITTED, "must be one or more PEM blocks, each a CERTIFICATE")


def _signer_name(name: str, path: Path) -> Errors:
    domain, _, rest = name.partition("/")
    if name == "kubernetes.io/legacy-unknown":
        yield field.invalid(path, name, "the legacy signer takes no new requests")
    elif name.count("/") != 1:
        yield field.invalid(path, name, "must be a domain and a path, as in example.com/signer")
    else:
        yield from rules.at_most_bytes(253)(domain, path)
        for check, text in ((syntax.dns_label, domain), (syntax.dns_subdomain, rest)):
            if fault := next(filter(None, map(check, text.split("."))), None):
                yield field.invalid(path, name, f"each part {fault}")
        if "." not in domain:
            yield field.invalid(path, name, "the domain must have a dot in it")
        yield from rules.at_most_bytes(571)(name, path)


def _usages(usages: list[str], path: Path) -> Errors:
    yield from rules.each(rules.one_of(*_USAGES))(usages, path)
    for position, usage in rules.repeats(usages):
        yield field.duplicate(path.index(position), usage)


_spec = rules.fields(
    "signerName",
    "usages",
    signerName=_signer_name,
    usages=_usages,
    expirationSeconds=rules.between(600, rules.INT32_MAX),
)


class SigningRequestStrategy(RatchetingStrategy):
    options = Options(namespaced=False, reset_fields=("status",), finalizers_need_domain=True)
    selectable_fields = {"spec.signerName": reads("spec.signerName")}

    def check_name(self, name: str) -> str | None:
        return syntax.path_segment(name)

    def prepare_for_user(self, obj: Object, old: Object | None, call: "Call") -> None:
        if old is None:
            requester = call.context.user.info
            for name in ("username", "uid", "groups", "extra"):  # approvers trust these, so a client cannot set them
                meta.put(obj["spec"], name, requester.get(name))

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        obj["spec"] = meta.clone(old["spec"])

    def validate(self, obj: Object) -> Errors:
        yield from _request(obj["spec"].get("request") or "", Path("spec.request"))
        yield from _spec(obj["spec"], Path("spec"))

    def prepare_status(self, obj: Object, old: Object) -> None:
        _stamp_conditions(obj, old)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        yield from _validate_outcome(obj, old)
        for verdict in VERDICTS:
            if _conditions(obj, verdict) not in ([], _conditions(old, verdict)):
                yield field.forbidden(CONDITIONS, f"only the approval subresource can change the condition {verdict}")
        if (issued := old["status"].get("certificate")) and issued != obj["status"].get("certificate"):
            yield field.forbidden(Path("status.certificate"), "cannot change once it is issued")


class ApprovalStrategy(StatusStrategy):
    def prepare_for_update(self, obj: Object, old: Object) -> None:
        meta.put(obj["status"], "certificate", old["status"].get("certificate"))
        _stamp_conditions(obj, old)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        return _validate_outcome(obj, old)


def _conditions(obj: Object, only: str | None = None) -> list[Object]:
    return [condition for condition in obj["status"].get("conditions", ()) if only in (None, condition["type"])]


def _validate_status(obj: Object) -> Errors:
    for position, condition in enumerate(_conditions(obj)):
        allowed = ("True",) if condition["type"] in (*VERDICTS, "Failed") else ("False", "True", "Unknown")
        yield from rules.fields("type", "status", status=rules.one_of(*allowed))(condition, CONDITIONS.index(position))
    for position, kind in rules.repeats(condition["type"] for condition in _conditions(obj)):
        yield field.duplicate(CONDITIONS.index(position).child("type"), kind)
    yield from rules.fields(certificate=_certificate)(obj["status"], Path("status"))


def _validate_outcome(obj: Object, old: Object) -> Errors:
    yield from validate_changes(_validate_status, obj, old)
    if all(_conditions(obj, verdict) for verdict in VERDICTS):
        yield field.invalid(CONDITIONS, VERDICTS, "a request cannot be both approved and denied")
    for outcome in (*VERDICTS, "Failed"):
        if len(_conditions(obj, outcome)) < len(_conditions(old, outcome)):
            yield field.forbidden(CONDITIONS, f"the condition {outcome} cannot be removed")


def _stamp_conditions(obj: Object, old: Object) -> None:
    now = meta.timestamp()
    began = {(before["type"], before["status"]): before.get("lastTransitionTime") for before in _conditions(old)}
    for condition in _conditions(obj):
        condition["lastUpdateTime"] = condition.get("lastUpdateTime") or now
        if not condition.get("lastTransitionTime"):
            condition["lastTransitionTime"] = began.get((condition["type"], condition["status"])) or now


def _duration(obj: Object) -> str:
    seconds = obj["spec"].get("expirationSeconds")
    return "<none>" if seconds is None else human_duration(seconds)


def _state(obj: Object) -> str:
    types = {condition["type"] for condition in _conditions(obj)}
    verdict = next((name for name in VERDICTS if name in types), "Pending")
    return verdict + (",Failed" if "Failed" in types else "") + (",Issued" if "certificate" in obj["status"] else "")


COLUMNS = (
    NAME,
    AGE,
    Column("SignerName", lambda obj: obj["spec"]["signerName"] or "<none>", "Who is asked to sign."),
    Column("Requestor", value_at("spec.username"), "Who asked."),
    Column("RequestedDuration", _duration, "How long the certificate should last."),
    Column("Condition", _state, "Whether it is approved and issued."),
)

_STRATEGY = SigningRequestStrategy()
KINDS = [
    Kind(
        GroupVersionResource("certificates.k8s.io", "v1", "certificatesigningrequests"),
        _STRATEGY,
        COLUMNS,
        {"approval": ApprovalStrategy(_STRATEGY)},
    )
]

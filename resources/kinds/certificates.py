"""CertificateSigningRequest. Its spec is stored unvalidated, and nothing here signs it.

The spec never changes. Only `approval` can approve or deny a request, and only `status` can attach a certificate.
"""

from typing import TYPE_CHECKING

from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors
from resources.registry.columns import AGE, NAME, Column, human_duration
from resources.registry.strategy import Options, StatusStrategy, Strategy, reads

if TYPE_CHECKING:
    from resources.registry.call import Call

VERDICTS = ("Denied", "Approved")
CONDITIONS = Path("status.conditions")


class SigningRequestStrategy(Strategy):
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


def _validate_outcome(obj: Object, old: Object) -> Errors:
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

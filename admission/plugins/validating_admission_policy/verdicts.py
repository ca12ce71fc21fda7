"""What one policy, with one parameter object, makes of a write."""

from dataclasses import dataclass, field
from typing import NamedTuple

from admission.expressions import Evaluation
from admission.plugins.validating_admission_policy.objects import Policy
from resources.kinds.admission_registration.policy_validation import has_line_break
from resources.machinery.meta import Object
from resources.schema.cel.admission import Expression
from resources.schema.cel.engine import CelError, TooCostly
from resources.schema.cel.rules import MESSAGE_BYTES

ANNOTATION_BYTES = 10 * 1024


class Failure(NamedTuple):
    message: str
    reason: str = "Invalid"
    position: int = 0  # of the validation


@dataclass(slots=True)
class Verdict:
    failures: list[Failure] = field(default_factory=list)  # the binding's actions apply to these
    refusals: list[Failure] = field(default_factory=list)  # these deny, whatever the actions
    annotations: dict[str, str] = field(default_factory=dict)


def judge(policy: Policy, evaluation: Evaluation) -> Verdict:
    verdict = Verdict()
    names = (condition["name"] for condition in policy.spec.get("matchConditions", ()))
    try:
        if evaluation.matches(zip(names, policy.expressions.conditions, strict=True)):
            _validate(policy, evaluation, verdict)
            _annotate(policy, evaluation, verdict)
    except CelError as error:
        # What was found before the budget ran out stands, so that a costly object cannot slip past an earlier rule.
        if not policy.ignores_faults:
            verdict.failures.append(Failure(str(error)))
    return verdict


def _validate(policy: Policy, evaluation: Evaluation, verdict: Verdict) -> None:
    for position, validation in enumerate(policy.spec.get("validations", ())):
        try:
            if not evaluation.evaluate(policy.expressions.validations[position]):
                message = _message(validation, policy.expressions.messages[position], evaluation)
                verdict.failures.append(Failure(message, validation.get("reason", "Invalid"), position))
        except CelError as error:
            if not policy.ignores_faults:
                message = f"{error}, while evaluating: {_on_one_line(validation['expression'])}"
                verdict.failures.append(Failure(message, position=position))


def _message(validation: Object, wording: Expression | None, evaluation: Evaluation) -> str:
    try:
        text: str = evaluation.evaluate(wording).strip() if wording else ""
    except CelError:
        text = ""
    if text and not has_line_break(text) and len(text.encode()) <= MESSAGE_BYTES:
        return text
    return validation.get("message", "").strip() or f"failed expression: {_on_one_line(validation['expression'])}"


def _on_one_line(expression: str) -> str:
    return " ".join(map(str.strip, expression.strip().splitlines()))


def _annotate(policy: Policy, evaluation: Evaluation, verdict: Verdict) -> None:
    for annotation, value in zip(policy.spec.get("auditAnnotations", ()), policy.expressions.annotations, strict=True):
        try:
            if text := (evaluation.evaluate(value) or "").strip():
                verdict.annotations[annotation["key"]] = text.encode()[:ANNOTATION_BYTES].decode(errors="ignore")
        except TooCostly:
            raise
        except CelError as error:
            if not policy.ignores_faults:
                verdict.refusals.append(Failure(f"the audit annotation '{annotation['key']}' failed: {error}"))
